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
  const lines = [`Level: ${level} (the record's form)`, `Outcome: ${outcome} (the work)`];
  if (record) {
    lines.push(
      `Task: ${record.task.id}`,
      `Reason: ${record.reason}`,
      `Signed by: ${record.sig.by}`,
    );
  }
  if (level === "L2") {
    lines.push(`Independence: ${record?.verifier?.independence} (as the signer states it)`);
  }
  for (const problem of problems) lines.push(`Problem: ${problem}`);
  for (const warning of warnings) lines.push(`Warning: ${warning}`);
  return lines.map(printableLine).join("\n");
}
