import { createPublicKey, verify } from "node:crypto";
import type { TSchema } from "@sinclair/typebox";
import { Errors } from "@sinclair/typebox/errors";
import { type DidDocument, DidDocumentSchema, LEVEL_SCHEMAS, type Receipt } from "./aar-schema.ts";
import { canonicalBytes } from "./aar-sign.ts";
import { parseTimestamp } from "./timestamp.ts";

export interface Verification {
  /** Grades the record's form, never the work. */
  level: "FAIL" | "L0" | "L1" | "L2";
  /**
   * What the signer found. Only `verified` is success; a record that fails says nothing, which is
   * `unknown`.
   */
  outcome: "verified" | "not_verified" | "unchecked" | "unclear" | "unknown";
  /** Why the level is no higher. */
  problems: string[];
  warnings: string[];
  /**
   * Only what the signature covers, and the signature. Fields above `level` may be ill-formed.
   * Absent on `FAIL`.
   */
  record?: Receipt;
}

/**
 * Grades a parsed record against a DID document, offline. Parse with `parseStrictJson`, which
 * refuses duplicate keys.
 */
export function verifyReceipt(input: unknown, didDocument: unknown): Verification {
  const malformed =
    findViolation(LEVEL_SCHEMAS.L0, input) ??
    findViolation(DidDocumentSchema, didDocument, "DID document");
  if (malformed) return failVerification([malformed]);
  const { alg, by, value, ...extras } = (input as Receipt).sig;
  const dropped = Object.keys(extras).map((name) => `/sig/${name}`);
  const bytes = canonicalBytes(input, (path) => {
    if (path !== "/sig") dropped.push(path);
  });
  const record: Receipt = { ...JSON.parse(bytes.toString()), sig: { alg, by, value } };
  const broken =
    findBadSignature(bytes, record.sig, didDocument as DidDocument) ?? findBadTime(record.issued);
  if (broken) return failVerification([broken]);

  const belowL1 = findViolation(LEVEL_SCHEMAS.L1, record) ?? findBadChecks(record);
  const selfChecked =
    record.verifier?.id === record.subject ? "The subject is its own verifier." : undefined;
  const problem = belowL1 ?? findViolation(LEVEL_SCHEMAS.L2, record) ?? selfChecked;
  let level: Verification["level"] = "L2";
  if (problem) level = belowL1 ? "L0" : "L1";
  return {
    level,
    outcome: outcomeOf(record, !belowL1),
    problems: problem ? [problem] : [],
    warnings: findWarnings(record, dropped),
    record,
  };
}

/** The result for a record that cannot be relied on. */
export function failVerification(problems: string[]): Verification {
  return { level: "FAIL", outcome: "unknown", problems, warnings: [] };
}

function findWarnings({ sig, subject, principal, verifier }: Receipt, dropped: string[]): string[] {
  const isSignerOrUnderIt = (did: unknown) =>
    did === sig.by || (typeof did === "string" && did.startsWith(`${sig.by}:`));
  const warnings: string[] = [];
  if (dropped.length > 0) warnings.push(`Not signed, so left out: ${dropped.join(", ")}.`);
  if (sig.by === subject) warnings.push("The subject signed its own record.");
  if (!isSignerOrUnderIt(principal) && !isSignerOrUnderIt(verifier?.id)) {
    warnings.push("The signer is neither the principal nor the verifier.");
  }
  return warnings;
}

/** The first way in which a value breaks a schema, as a sentence. */
function findViolation(schema: TSchema, value: unknown, name = "record"): string | undefined {
  const error = Errors(schema, value).First();
  if (!error) return undefined;
  const choices = error.schema.anyOf?.flatMap((choice: TSchema) => choice.const ?? []).join(", ");
  const expected = choices ? `Expected ${choices}` : error.message;
  return `The ${name} is wrong at ${error.path || "/"}: ${expected}.`;
}

function findBadSignature(
  bytes: Buffer,
  sig: Receipt["sig"],
  document: DidDocument,
): string | undefined {
  if (document.id !== sig.by) {
    return `The record is signed by ${sig.by}, but the DID document is for ${document.id}.`;
  }
  const asserting = document.assertionMethod.map((method) =>
    typeof method === "string" ? method : method.id,
  );
  const signature = Buffer.from(sig.value, "base64url");
  const matches = document.verificationMethod.some(({ id, controller, publicKeyJwk: key }) => {
    if (controller !== sig.by || !asserting.includes(id) || key?.crv !== "Ed25519") return false;
    try {
      return verify(null, bytes, createPublicKey({ key, format: "jwk" }), signature);
    } catch {
      return false; // A malformed key must not hide the keys after it.
    }
  });
  return matches ? undefined : "The signature matches no assertion key of the DID document.";
}

function findBadChecks({ ground_truth, checks = [] }: Receipt): string | undefined {
  if (ground_truth !== "unchecked" && checks.length === 0) {
    return `The record says ${ground_truth} but has no checks.`;
  }
  return checks.map((check) => findBadTime(check.observed_at)).find(Boolean);
}

function findBadTime(text: string): string | undefined {
  if (parseTimestamp(text) !== undefined) return undefined;
  return `${JSON.stringify(text)} is not an RFC 3339 time.`;
}

function outcomeOf(
  { verdict, ground_truth }: Receipt,
  hasEvidence: boolean,
): Verification["outcome"] {
  if (verdict === "not_verified" || ground_truth === "contradicted") return "not_verified";
  if (!hasEvidence || ground_truth === "unchecked") return "unchecked";
  return verdict;
}
