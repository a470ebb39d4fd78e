import { basename } from "node:path";
import manifest from "../../package.json" with { type: "json" };
import type { Evidence } from "../../schemas/evidence.ts";
import { FrontierError } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import { prettyJson, readJsonDocument } from "../files/documents.ts";
import { describeVerification } from "../protocol/aar-report.ts";
import { canonicalHash, signReceipt } from "../protocol/aar-sign.ts";
import { verifyReceipt } from "../protocol/aar-verify.ts";
import { readSigningKey } from "../state/identity.ts";

export const AUDIT_QUERY = "frontier-audit run --local-static";

export interface SigningOptions {
  signKey: string;
  didJson: string;
  subject?: string | undefined;
  principal?: string | undefined;
  independence?: string | undefined;
}

export interface SignedEvidence {
  signer: string;
  /** The files to write, by name. */
  files: Record<string, string>;
}

/** Signs the evidence, verifies the result, and returns the signer with the files to write. */
export function signEvidence(evidence: Evidence, options: SigningOptions): SignedEvidence {
  const { subject, principal, independence = "same_principal" } = options;
  const key = readSigningKey(options.signKey, "The file given as --sign-key");
  const document = readJsonDocument(options.didJson, "DID document");
  const signer = (document as { id?: unknown } | null)?.id;
  if (typeof signer !== "string") throw cannotSign("The DID document has no id.");
  if (independence !== "same_principal" && (!subject || !principal || principal === signer)) {
    throw cannotSign(`${independence} needs a --subject, and a --principal other than the signer.`);
  }
  const { audit, target, preflight, static_score: score } = evidence;
  const hash = sha256(prettyJson(evidence));
  const level = score.static_candidate_level_name;
  const response = {
    evidence_packet_sha256: hash,
    path: "evidence.json",
    static_candidate_level_name: level,
  };
  const asked = { query: AUDIT_QUERY, observed_at: audit.issued_at };
  const check = {
    source: response.path,
    ...asked,
    response_sha256: canonicalHash({ ...asked, response }),
  };
  const unsigned = {
    aar: "0.02",
    subject: target.subject,
    principal: principal ?? signer,
    task: { id: audit.id, claim: `Scanned ${target.name} at commit ${preflight.commit}.` },
    verdict: "verified",
    quality: "substantive",
    ground_truth: "confirmed",
    reason: `A static scan ran and gave ${level}. That is a lead, and certifies nothing.`,
    checks: [{ ...check, excerpt: JSON.stringify(response) }],
    verifier: {
      id: signer,
      model: `${manifest.name}@${manifest.version}`,
      policy_sha256: evidence.package.snapshot_lock_sha256,
      independence,
    },
    issued: audit.issued_at,
    files: [{ name: response.path, sha256: hash }],
  };
  const record = signReceipt(unsigned, key, signer);
  const verification = verifyReceipt(record, document);
  if (verification.level !== "L2") throw cannotSign(verification.problems.join(" "));
  const output = `${describeVerification(verification)}\n`;
  const summary = {
    aar_path: "aar.json",
    did_json_path: basename(options.didJson),
    signed_payload_path: response.path,
    signed_payload_sha256: hash,
    verification: { status: "PASS", output },
  };
  const files = {
    "aar.json": prettyJson(record),
    "aar-verify.txt": output,
    "signature.json": prettyJson(summary),
  };
  return { signer, files };
}

function cannotSign(reason: string): FrontierError {
  return new FrontierError(
    "cannot_sign",
    `${reason} Nothing was written. Correct the signing flags, then retry.`,
  );
}
