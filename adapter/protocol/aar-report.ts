import { printableLine } from "../base/format.ts";
import type { Verification } from "./aar-verify.ts";

/** A verification as a few lines for a terminal. */
export function describeVerification({
  level,
  outcome,
  record,
  problems,
  warnings,
}: Verification): string {
  const signed = record && [
    `Task: ${record.task.id}`,
    `Reason: ${record.reason}`,
    `Signed by: ${record.sig.by}`,
  ];
  const lines = [
    `Level: ${level} (the record's form)`,
    `Outcome: ${outcome} (the work)`,
    ...(signed ?? []),
    ...(level === "L2"
      ? [`Independence: ${record?.verifier?.independence} (as the signer states it)`]
      : []),
    ...problems.map((problem) => `Problem: ${problem}`),
    ...warnings.map((warning) => `Warning: ${warning}`),
  ];
  return lines.map(printableLine).join("\n");
}
