import { realpathSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import manifest from "../../package.json" with { type: "json" };
import type { Evidence, Score } from "../../schemas/evidence.ts";
import { unlessMissing } from "../base/disk.ts";
import { FrontierError } from "../base/errors.ts";
import { printableLine } from "../base/format.ts";
import { sha256 } from "../base/hash.ts";
import { findWorkspace } from "../base/root.ts";
import { prettyJson } from "../files/documents.ts";
import { canonicalBytes } from "../protocol/aar-sign.ts";
import { inspectRepository } from "./binding.ts";
import { scoreHits } from "./kit/score.ts";
import { checkLock } from "./lock.ts";
import { resolveOutput, writeOutput } from "./output.ts";
import { renderEvidence, renderScore } from "./report.ts";
import type { SignedEvidence, SigningOptions } from "./sign.ts";

export interface AuditOptions {
  target: string;
  /** A folder outside the repository. */
  out: string;
  name?: string | undefined;
  shape?: Score["shape"] | "auto" | undefined;
  subject?: string | undefined;
  signing?: Omit<SigningOptions, "subject"> | undefined;
}

export interface Audit {
  staticLevel: number | null;
  /** The name of that level, or of the reason why there is none. */
  score: string;
  out: string;
  text: string;
}

/**
 * Audits a folder of a git repository and writes the packet. Whatever can fail comes before the
 * first write.
 */
export async function runAudit(options: AuditOptions): Promise<Audit> {
  const { subject, signing } = options;
  if (subject !== undefined && !/^did:\w+:\S+$/.test(subject)) {
    throw new FrontierError(
      "bad_subject",
      `The subject "${subject}" is not a DID. Write it like did:web:example.com.`,
    );
  }
  const out = resolveOutput(resolve(options.out), findWorkspace(options.target));
  const evidence = await collectEvidence(options);
  let signed: SignedEvidence | undefined;
  if (signing) {
    const { signEvidence } = await import("./sign.ts");
    signed = signEvidence(evidence, { ...signing, subject });
  }
  const score = evidence.static_score;
  writeOutput(out, {
    "kit-score.json": prettyJson(JSON.parse(canonicalBytes(score).toString())),
    "kit-packet.md": renderScore(score),
    "evidence.json": prettyJson(evidence),
    ...signed?.files,
    "evidence.md": renderEvidence(evidence, signed?.signer),
  });
  const signature = signed ? `from evidence.json, which ${signed.signer} signed` : "not signed";
  const lines = [
    `Static candidate: ${score.static_candidate_level_name} (files scored: ` +
      `${evidence.preflight.scored_files})`,
    score.classification_reason ||
      `Blockers: ${score.blockers.map((row) => row.obligation.id).join(", ")}`,
    `${score.notices[0]}`,
    `Report: ${join(out, "evidence.md")} (${signature})`,
  ];
  const text = lines.map(printableLine).join("\n");
  return {
    staticLevel: score.static_candidate_level,
    score: score.static_candidate_level_name,
    out,
    text,
  };
}

async function collectEvidence({
  name,
  shape = "auto",
  subject,
  ...options
}: AuditOptions): Promise<Evidence> {
  const lock = checkLock();
  const root = findWorkspace(options.target);
  const target = realpathSync.native(options.target);
  const inRepository = (path: string) => relative(root, path).replaceAll(sep, "/") || ".";
  const { hits, preflight } = await inspectRepository(root, target);
  if (options.signing) {
    // A key kept in the repository shows in git's lists, under its own name or that of a link to
    // it.
    const { signKey } = options.signing;
    const real = (path: string) => unlessMissing(() => realpathSync.native(path)) ?? path;
    const keys = [real(signKey), join(real(dirname(signKey)), basename(signKey))].map(inRepository);
    const hide = (path: string) => (keys.includes(path) ? "(signing key)" : path);
    // An entry is a status of three characters and a path, or only a path: the old name of a
    // renamed file.
    preflight.status_entries = preflight.status_entries.map((entry) => {
      const withStatus = entry.slice(0, 3) + hide(entry.slice(3));
      return hide(withStatus);
    });
    for (const file of preflight.untracked_files) file.path = hide(file.path);
  }
  const score = await scoreHits(hits, shape, name ?? basename(target), inRepository(target));
  const issued_at = new Date().toISOString();
  const fingerprint = sha256([preflight.commit, preflight.status_sha256, issued_at].join("\0"));
  const id = `frontier-audit-${fingerprint.slice(0, 16)}`;
  return {
    schema_version: "frontier.audit.packet.v1",
    audit: { id, issued_at, command: "frontier-audit run", network_actions: "NOT_RUN" },
    target: {
      name: score.deployment,
      path: score.root,
      subject: subject ?? `did:web:frontier-audit.local:${sha256(target).slice(0, 16)}`,
      subject_source: subject ? "operator_supplied" : "derived_local_repository_id",
      output_inside_target: false,
    },
    package: {
      audit_package_version: manifest.version,
      node: process.version,
      platform: `${process.platform}-${process.arch}`,
      ...lock,
    },
    preflight,
    static_score: score,
    live_checks: score.not_run.map(({ obligation: { id, title }, evidence }) => {
      return { id, title, status: "NOT_RUN", reason: evidence };
    }),
  };
}
