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

/** As much of a layer as can be read. A check that is not an object has no fields. */
interface Layer {
  name: string;
  purpose: unknown;
  checks: Record<string, unknown>[];
}

/**
 * The gate's reading of a record at the time `nowMs`. It refuses all that the reducer does, and
 * more.
 */
export function judgeHealth(record: unknown, nowMs: number): HealthVerdict {
  const report = reduceHealth(record);
  const layers = readLayers(record);
  const strict = reduceStrictly(record, layers, nowMs);
  // A check observed after `checked_at` looks sound against a later clock, so the first report
  // still counts.
  const { errors, blockers, propose_only } = report.can_mutate ? strict : report;
  const reasons = [...strict.halted, ...errors, ...blockers, ...propose_only];
  if (strict.halted.length === 0) reasons.push(...report.halted);
  const checkedMs = parseTimestamp(report.checked_at) ?? nowMs;
  const ageMs = nowMs - checkedMs;
  if (ageMs < 0) reasons.push("checked_at is in the future");
  if (ageMs > MAX_RECORD_AGE_SECONDS * 1000) {
    reasons.push(`checked_at is more than ${MAX_RECORD_AGE_SECONDS}s old`);
  }
  const warnings = [...report.degraded];
  for (const { name, purpose, checks } of layers) {
    const isAllOptional = checks.length > 0 && checks.every((check) => check.critical === false);
    if (isAllOptional) reasons.push(`${name}: no critical check`);
    const ids = new Set(checks.map((check) => check.id));
    if (ids.size < checks.length) warnings.push(`${name}: check ids repeat`);
    if (purpose !== undefined && typeof purpose !== "string") {
      warnings.push(`${name}: purpose is not a string`);
    }
  }
  const halted = strict.halted.length > 0 || report.halted.length > 0;
  return { canMutate: reasons.length === 0, halted, reasons, warnings, report };
}

function readLayers(record: unknown): Layer[] {
  const given = asObject(asObject(record)?.layers);
  return HEALTH_LAYERS.map((name) => {
    const layer = asObject(given?.[name]);
    const checks: unknown[] = Array.isArray(layer?.checks) ? layer.checks : [];
    return { name, purpose: layer?.purpose, checks: checks.map((check) => asObject(check) ?? {}) };
  });
}

/** Reduces the record again, by our own clock and with each check tightened. */
function reduceStrictly(record: unknown, layers: Layer[], nowMs: number): HealthReport {
  const tightened = layers.map(({ name, checks }) => [name, { checks: checks.map(tighten) }]);
  return reduceHealth({
    ...asObject(record),
    checked_at: new Date(nowMs).toJSON(),
    layers: Object.fromEntries(tightened),
  });
}

/** An override halts whatever its status says, and a failed gate is never optional. */
function tighten(check: Record<string, unknown>): object {
  if (check.reason_code === "active_override") return { ...check, status: "fail" };
  return check.reason_code === "governance_gate_failed" ? { ...check, critical: true } : check;
}
