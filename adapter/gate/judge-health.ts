import { asObject, HEALTH_LAYERS, type HealthReport, reduceHealth } from "../protocol/health.ts";
import { parseTimestamp } from "../protocol/timestamp.ts";

const MAX_RECORD_AGE_SECONDS = 300;

interface HealthVerdict {
  canMutate: boolean;
  halted: boolean;
  /** Why nothing may be changed. Empty exactly when `canMutate`. */
  reasons: string[];
  /** Trouble that stops nothing. */
  warnings: string[];
  /** The reducer's own answer for the record as given. */
  report: HealthReport;
}

/** The gate's reading of a record at the time `nowMs`. It refuses all that the reducer does, and more. */
export function judgeHealth(record: unknown, nowMs: number): HealthVerdict {
  const report = reduceHealth(record);
  const layers = HEALTH_LAYERS.map((name) => {
    const layer = asObject(asObject(asObject(record)?.layers)?.[name]);
    const checks = Array.isArray(layer?.checks)
      ? layer.checks.map((check) => asObject(check) ?? {})
      : [];
    return { name, purpose: layer?.purpose, checks };
  });
  const strict = reduceHealth({
    ...asObject(record),
    checked_at: new Date(nowMs).toJSON(),
    layers: Object.fromEntries(
      layers.map(({ name, checks }) => [name, { checks: checks.map(tighten) }]),
    ),
  });
  // A check observed after `checked_at` looks sound against a later clock, so the first report still counts.
  const refusing = report.can_mutate ? strict : report;
  const reasons = [
    ...strict.halted,
    ...refusing.errors,
    ...refusing.blockers,
    ...refusing.propose_only,
  ];
  if (!strict.halted.length) reasons.push(...report.halted);
  const ageMs = nowMs - (parseTimestamp(report.checked_at) ?? nowMs);
  if (ageMs < 0) reasons.push("checked_at is in the future");
  if (ageMs > MAX_RECORD_AGE_SECONDS * 1000)
    reasons.push(`checked_at is more than ${MAX_RECORD_AGE_SECONDS}s old`);
  const warnings = [...report.degraded];
  for (const { name, purpose, checks } of layers) {
    if (checks.length && checks.every((check) => check.critical === false))
      reasons.push(`${name}: no critical check`);
    if (new Set(checks.map((check) => check.id)).size < checks.length)
      warnings.push(`${name}: check ids repeat`);
    if (purpose !== undefined && typeof purpose !== "string")
      warnings.push(`${name}: purpose is not a string`);
  }
  const halted = strict.halted.length + report.halted.length > 0;
  return { canMutate: !reasons.length, halted, reasons, warnings, report };
}

/** An override halts whatever its status says, and a failed gate is never optional. */
function tighten(check: Record<string, unknown>): object {
  if (check.reason_code === "active_override") return { ...check, status: "fail" };
  return check.reason_code === "governance_gate_failed" ? { ...check, critical: true } : check;
}
