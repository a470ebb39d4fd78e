import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import * as Type from "@sinclair/typebox";
import { Check as fitsSchema } from "@sinclair/typebox/value";
import { FrontierError } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import { readDocument, readJsonDocument } from "../files/documents.ts";
import type { Receipt } from "../protocol/aar-schema.ts";
import { canonicalHash } from "../protocol/aar-sign.ts";
import { failVerification, type Verification, verifyReceipt } from "../protocol/aar-verify.ts";

/** Our addition to a record: the files that travel with it. */
const Enclosing = Type.Object({
  files: Type.Array(
    Type.Object({ name: Type.String({ pattern: "^\\w[\\w.-]*$" }), sha256: Type.String() }),
  ),
  job: Type.Optional(Type.Object({ contract_sha256: Type.String(), patch_sha256: Type.Unknown() })),
});
const Preimages = Type.Object({ preimages: Type.Array(Type.Unknown()) });

type Findings = Pick<Verification, "problems" | "warnings">;

/**
 * Verifies a record offline, with the evidence, patch and prior record beside it. Throws if either
 * file is unreadable.
 */
export function verifyReceiptFile(recordPath: string, didJsonPath: string): Verification {
  const result = verifyReceipt(
    readJsonDocument(recordPath, "record"),
    readJsonDocument(didJsonPath, "DID document"),
  );
  if (!result.record) return result;
  const folder = dirname(resolve(recordPath));
  const found: Findings = { problems: [], warnings: result.warnings };
  try {
    checkEnclosed(result.record, folder, found);
    checkCommitments(result.record, folder, found);
  } catch (error) {
    if (!(error instanceof FrontierError)) throw error;
    found.problems.push(error.message);
  }
  if (found.problems.length > 0) return failVerification(found.problems);
  if (dirname(resolve(didJsonPath)) === folder) {
    result.warnings.push(
      "The DID document came with the record, so it does not show who signed. " +
        "Use a copy you trust.",
    );
  }
  return result;
}

function checkEnclosed(record: unknown, folder: string, { problems, warnings }: Findings): void {
  if (!fitsSchema(Enclosing, record)) return;
  const originals = new Map([
    ["contract.json", record.job?.contract_sha256],
    ["patch.diff", record.job?.patch_sha256],
  ]);
  for (const { name, sha256: signed } of record.files) {
    const content = readDocument(join(folder, name), "signed file");
    if (sha256(content) !== signed) problems.push(`${name} was changed.`);
    const original = originals.get(name) ?? signed;
    if (original !== signed) warnings.push(`${name} is a redacted copy of what the job used.`);
  }
  if (record.job?.patch_sha256 === null && existsSync(join(folder, "patch.diff"))) {
    problems.push("patch.diff lies beside the record of a job that made no patch.");
  }
}

function checkCommitments(
  { checks, prior }: Receipt,
  folder: string,
  { problems, warnings }: Findings,
): void {
  const read = (name: string) =>
    existsSync(join(folder, name)) ? readJsonDocument(join(folder, name), "file") : null;
  if (Array.isArray(checks) && checks.length > 0) {
    const evidence = read("evidence.json");
    if (fitsSchema(Preimages, evidence)) {
      const known = new Set(evidence.preimages.map(canonicalHash));
      const allKnown = checks.every((check) => known.has(check?.response_sha256));
      if (!allKnown) problems.push("A check has no preimage.");
    } else {
      warnings.push("No preimages lie beside the record, so its checks were not recomputed.");
    }
  }
  if (prior !== undefined) {
    const previous = read("prior.json");
    if (!previous) {
      warnings.push("The prior record does not lie beside this one, so the link was not checked.");
    } else if (canonicalHash(previous) !== prior) {
      problems.push("prior.json is not the record that this one follows.");
    }
  }
}
