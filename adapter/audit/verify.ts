import { createHash } from "node:crypto";
import { realpathSync } from "node:fs";
import manifest from "../../package.json" with { type: "json" };
import type { Evidence } from "../../schemas/evidence.ts";
import { printableLine } from "../base/format.ts";
import { sha256 } from "../base/hash.ts";
import { findWorkspace } from "../base/root.ts";
import { readDocument, readJsonDocument } from "../files/documents.ts";
import { describeVerification } from "../protocol/aar-report.ts";
import type { Receipt } from "../protocol/aar-schema.ts";
import { type Verification, verifyReceipt } from "../protocol/aar-verify.ts";
import { checkLock } from "./lock.ts";
import { AUDIT_QUERY } from "./sign.ts";

export interface VerifyAuditOptions {
  evidence: string;
  aar: string;
  didJson: string;
  /** The audited folder, to check that it is still as it was. */
  target?: string | undefined;
}

export interface AuditVerification extends Verification {
  passed: boolean;
  staticLevel: number | null;
  score: string;
  text: string;
}

/** The evidence is signed, but any tool may have written it, so no field is sure to be there. */
type Packet = { [Key in keyof Evidence]?: Partial<Evidence[Key]> } | null;

/**
 * Checks a signed packet, ours or upstream's, offline. `passed` says that the scan ran as recorded,
 * not how it scored.
 */
export async function verifyAudit(options: VerifyAuditOptions): Promise<AuditVerification> {
  const policy = checkLock().snapshot_lock_sha256;
  const result = verifyReceipt(
    readJsonDocument(options.aar, "receipt"),
    readJsonDocument(options.didJson, "DID document"),
  );
  const { record, problems, warnings } = result;
  let packet: Packet = null;
  if (record && result.level === "L2") {
    if (result.outcome !== "verified") problems.push(`The receipt says ${result.outcome}.`);
    const evidenceHash = sha256(readDocument(options.evidence, "evidence"));
    if (findSignedHash(record) === evidenceHash) {
      packet = readJsonDocument(options.evidence, "evidence") as Packet;
      problems.push(...compareVerifier(record, packet));
      if (options.target) {
        const differences = await compareTree(options.target, packet);
        problems.push(...differences);
      } else {
        warnings.push(
          "The repository was not compared with the evidence. Name its folder with --target.",
        );
      }
    } else {
      problems.push("The receipt does not commit to this evidence file.");
    }
    if (record.verifier?.policy_sha256 !== policy) {
      warnings.push("The scoring policy is unknown to this version.");
    }
  }
  const passed = problems.length === 0;
  const score = packet?.static_score?.static_candidate_level_name ?? "unknown";
  const headline = passed
    ? `PASS: the scan ran as recorded. Its static candidate is ${score}.`
    : "FAIL: do not rely on this audit.";
  const text = `${printableLine(headline)}\n${describeVerification(result)}`;
  return {
    passed,
    staticLevel: packet?.static_score?.static_candidate_level ?? null,
    score,
    ...result,
    text,
  };
}

/**
 * The evidence's hash from the audit check, if that check recomputes. Upstream keeps the excerpt's
 * own key order.
 */
function findSignedHash(record: Receipt): unknown {
  const { observed_at, query, excerpt, response_sha256 } =
    record.checks?.find((c) => c.query === AUDIT_QUERY) ?? {};
  try {
    const response = JSON.parse(excerpt ?? "");
    const hash = createHash("sha256")
      .update(JSON.stringify({ observed_at, query, response }))
      .digest("base64url");
    return hash === response_sha256 ? response.evidence_packet_sha256 : undefined;
  } catch {
    return undefined; // An excerpt that is not a JSON object commits to nothing.
  }
}

function compareVerifier({ verifier, sig }: Receipt, packet: Packet): string[] {
  const { audit_package_version: version, snapshot_lock_sha256: policy } = packet?.package ?? {};
  const models = [manifest.name, "@frontier-infra/audit"].map((name) => `${name}@${version}`);
  const problems: string[] = [];
  if (!models.includes(`${verifier?.model}`)) {
    problems.push("The receipt names another tool or version than the evidence.");
  }
  if (!policy || verifier?.policy_sha256 !== policy) {
    problems.push("The receipt names another policy than the evidence.");
  }
  if (verifier?.id !== sig.by) problems.push("The verifier is not the signer.");
  return problems;
}

async function compareTree(target: string, packet: Packet): Promise<string[]> {
  const { inspectRepository } = await import("./binding.ts");
  const { preflight: now } = await inspectRepository(
    findWorkspace(target),
    realpathSync.native(target),
  );
  const then = packet?.preflight;
  if (!then?.scored_sha256) {
    return ["The evidence has no digest of the files it scored, so --target cannot be checked."];
  }
  const keys = [
    "commit",
    "status_sha256",
    "tracked_diff_sha256",
    "staged_diff_sha256",
    "scored_sha256",
  ] as const;
  const changed: string[] = keys.filter((key) => now[key] !== then[key]);
  // Untracked files are compared by content alone, as the name of a signing key among them is
  // withheld.
  const contents = (files: unknown) => JSON.stringify(files, ["sha256"]);
  if (contents(now.untracked_files) !== contents(then.untracked_files)) {
    changed.push("untracked_files");
  }
  return changed.length > 0
    ? [`The repository has changed since the audit: ${changed.join(", ")}.`]
    : [];
}
