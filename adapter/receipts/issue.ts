import { existsSync, readFileSync, rmSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import manifest from "../../package.json" with { type: "json" };
import { unlessMissing } from "../base/disk.ts";
import { escapeRegex } from "../base/format.ts";
import { sha256 } from "../base/hash.ts";
import { prettyJson } from "../files/documents.ts";
import type { Receipt } from "../protocol/aar-schema.ts";
import { canonicalHash, createDidDocument, signReceipt } from "../protocol/aar-sign.ts";
import { redact } from "../secrets/redact.ts";
import { FORMAT, readRecord, statePath, writePrivate, writeRecord } from "../state/files.ts";
import { loadIdentity } from "../state/identity.ts";
import { inQueue } from "../state/queue.ts";

export interface ReceiptFacts {
  jobId: string;
  /** Never exported. It keeps the record of a job in another workspace out of this job's export. */
  workspace: string;
  harness: string;
  model: string;
  /** What the worker said it did. */
  claim: string;
  /** The exact JSON text that was fixed before the worker started. */
  contract: string;
  /** A git tree id. */
  startingTree: string | undefined;
  /** The file need not exist. */
  patchPath: string;
  checks: {
    command: string;
    phase: "before" | "after";
    observedAt: string;
    exitCode: number | null;
    output: string;
  }[];
  outcome: "verified" | "not_verified" | "unchecked";
  gate: { applied: boolean; reason: string };
}

/** The newest receipt, whole, so that the chain outlives its job's folder. */
interface ChainHead {
  record: Receipt;
  path: string;
  workspace: string;
}

const EVIDENCE_VERSION = "frontier.job.evidence.v1";

/** Signs a write job's receipt into `<jobFolder>/receipt`, chained to the one before. A second call changes nothing. */
export async function issueReceipt(jobFolder: string, facts: ReceiptFacts): Promise<void> {
  const folder = join(jobFolder, "receipt");
  const path = join(folder, "aar.json");
  if (existsSync(path)) return;
  const { statement, files } = await gatherEvidence(facts, (text) =>
    scrub(text, jobFolder, facts.workspace),
  );
  await inQueue("receipts", {}, () => {
    const headPath = statePath("receipts", "head.json");
    const head = readRecord<ChainHead>(headPath);
    if (head) publish(head);
    if (existsSync(path)) return;
    const { key, did } = loadIdentity();
    if (head?.workspace === facts.workspace) files.set("prior.json", prettyJson(head.record));
    const unsigned = {
      aar: "0.02" as const,
      subject: `${did}:worker`,
      principal: did,
      ...statement,
      verifier: {
        id: `${did}:gate`,
        independence: "same_principal" as const,
        model: `${manifest.name}@${manifest.version}`,
      },
      issued: new Date().toISOString(),
      ...(head && { prior: canonicalHash(head.record) }),
      files: [...files].map(([name, content]) => ({ name, sha256: sha256(content) })),
    };
    const next = { record: signReceipt(unsigned, key, did), path, workspace: facts.workspace };
    files.set("did.json", prettyJson(createDidDocument(did, key)));
    rmSync(folder, { recursive: true, force: true });
    for (const [name, content] of files) writePrivate(join(folder, name), content);
    writeRecord(headPath, next);
    publish(next);
  });
}

/** Moving the head is what issues a receipt. If a kill follows at once, the next caller finishes this step. */
function publish({ record, path }: ChainHead): void {
  if (existsSync(dirname(path)) && !existsSync(path)) writePrivate(path, prettyJson(record));
}

async function gatherEvidence(facts: ReceiptFacts, clean: (text: string) => Promise<string>) {
  const preimages = [];
  for (const { command, phase, observedAt, exitCode, output } of facts.checks) {
    const response = { phase, exit_code: exitCode, output: await clean(output) };
    preimages.push({ observed_at: observedAt, query: await clean(command), response });
  }
  const files = new Map<string, string | Buffer>([
    ["evidence.json", prettyJson({ schema_version: EVIDENCE_VERSION, preimages })],
    ["contract.json", await clean(facts.contract)],
  ]);
  const patch = unlessMissing(() => readFileSync(facts.patchPath));
  if (patch) {
    const { text, count } = await redact(patch.toString());
    files.set("patch.diff", count > 0 ? text : patch);
  }
  const lastCheck = facts.checks.findLast((check) => check.phase === "after");
  const failure = lastCheck && lastCheck.exitCode !== 0 ? "contradicted" : "unchecked";
  const statement = {
    task: { id: facts.jobId, claim: await clean(facts.claim) },
    verdict: facts.outcome === "unchecked" ? "unclear" : facts.outcome,
    ground_truth:
      facts.outcome === "verified"
        ? "confirmed"
        : facts.outcome === "unchecked"
          ? "unchecked"
          : failure,
    reason: await clean(facts.gate.reason),
    checks: preimages.map((preimage, index) => ({
      source: `evidence.json#/preimages/${index}`,
      query: preimage.query,
      observed_at: preimage.observed_at,
      response_sha256: canonicalHash(preimage),
      excerpt: `${preimage.response.phase} the work: exit code ${preimage.response.exit_code ?? "none"}`,
    })),
    job: {
      harness: facts.harness,
      model: await clean(facts.model),
      contract_sha256: sha256(facts.contract),
      starting_tree: facts.startingTree ?? null,
      patch_sha256: patch ? sha256(patch) : null,
      applied: facts.gate.applied,
      versions: { package: manifest.version, evidence: EVIDENCE_VERSION, state: FORMAT },
    },
  } satisfies Partial<Receipt> & { job: object };
  return { statement, files };
}

/** Text that may go to an outsider: no secret, no path of this machine, and no lone surrogate, which cannot be signed. */
async function scrub(text: string, job: string, workspace: string): Promise<string> {
  const places = Object.entries({
    job,
    workspace,
    state: statePath(),
    home: homedir(),
    tmp: tmpdir(),
  });
  let scrubbed = Buffer.from((await redact(text)).text).toString();
  for (const [name, path] of places
    .filter(([, path]) => path.length > 1)
    .sort((a, b) => b[1].length - a[1].length)) {
    // A folder such as /tmp also occurs inside relative paths, so a match may not follow a name. A colour code may.
    const whole = `(?<=^|[^\\w.-]|\\[[\\d;]{0,20}m)${escapeRegex(path)}(?![\\w-])`;
    scrubbed = scrubbed.replace(new RegExp(whole, "g"), `<${name}>`);
  }
  return scrubbed;
}
