import type { Audit, AuditOptions } from "./run.ts";
import type { AuditVerification, VerifyAuditOptions } from "./verify.ts";

/** Audits a folder of a git repository, and writes the packet outside it. */
export async function runAudit(options: AuditOptions): Promise<Audit> {
  const loaded = await import("./run.ts");
  return loaded.runAudit(options);
}

/** Checks a signed audit packet offline. */
export async function verifyAudit(options: VerifyAuditOptions): Promise<AuditVerification> {
  const loaded = await import("./verify.ts");
  return loaded.verifyAudit(options);
}
