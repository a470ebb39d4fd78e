import { parseTimestamp } from "./timestamp.ts";

export const HEALTH_SCHEMA_VERSION = "frontier.machine.health.v1";
export const HEALTH_LAYERS = ["process", "scheduler", "execution", "governance"] as const;
/** The statuses of a valid record, strongest first. `invalid` outranks them all. */
export const HEALTH_STATUS_PRECEDENCE = [
  "halted",
  "blocked",
  "propose_only",
  "degraded",
  "pass",
] as const;
export const CHECK_STATUSES = ["pass", "fail", "unknown"] as const;

/** The list that an issue with this reason code goes to. With `null`, the check's `critical` decides. */
export const REASON_LISTS = {
  active_override: "halted",
  no_ack_halt: "halted",
  auth_failed: "blockers",
  credit_exhausted: "blockers",
  scheduler_stalled: "blockers",
  worker_unavailable: "blockers",
  missing_verifier: "propose_only",
  stale_verifier: "propose_only",
  unratified_contract: "propose_only",
  governance_gate_failed: null,
} as const;

export type HealthStatus = "invalid" | (typeof HEALTH_STATUS_PRECEDENCE)[number];
export type ReasonCode = keyof typeof REASON_LISTS;
type LayerName = (typeof HEALTH_LAYERS)[number];
type LayerReport = { status: "pass" | "degraded" | "fail"; failures: string[] };
type Lists = Record<
  "errors" | "failures" | "blockers" | "propose_only" | "halted" | "degraded",
  string[]
>;
type Fields = Record<string, unknown>;

/** `schema_version`, `deployment_id` and `checked_at` echo the record, even when ill-typed. */
export interface HealthReport extends Lists {
  status: HealthStatus;
  schema_version: unknown;
  aggregate: HealthStatus;
  can_mutate: boolean;
  deployment_id: unknown;
  checked_at: unknown;
  layers: Partial<Record<LayerName, LayerReport>>;
  rule: string;
}

const RECORD_KEYS = ["schema_version", "deployment_id", "checked_at", "layers", "aggregate_policy"];
const TIMESTAMP = "must be a timestamp such as 2030-01-31T12:00:00Z";
const RULE =
  "The first that applies wins: invalid, halted, blocked, propose_only, degraded, pass. The last two may mutate.";

/** Reduces any JSON value to a report that lists every problem. It never throws, and `checked_at` is its only clock. */
export function reduceHealth(input: unknown): HealthReport {
  const lists: Lists = {
    errors: [],
    failures: [],
    blockers: [],
    propose_only: [],
    halted: [],
    degraded: [],
  };
  const layers: HealthReport["layers"] = {};
  const record = asObject(input);
  if (record) {
    lists.errors = recordErrors(record);
    const nowMs = parseTimestamp(record.checked_at);
    for (const name of HEALTH_LAYERS)
      layers[name] = reduceLayer(name, asObject(record.layers)?.[name], nowMs, lists);
  } else lists.errors.push("the record must be a JSON object");
  const status = overallStatus(lists);
  return {
    status,
    schema_version: record?.schema_version ?? null,
    aggregate: status,
    can_mutate: healthExitCode(status) === 0,
    deployment_id: record?.deployment_id ?? null,
    checked_at: record?.checked_at ?? null,
    layers,
    ...lists,
    rule: RULE,
  };
}

/** 0 where the deployment may mutate, 2 where a valid record says it may not, 1 for anything else. */
export function healthExitCode(status: string): 0 | 1 | 2 {
  if (status === "pass" || status === "degraded") return 0;
  return isOneOf(HEALTH_STATUS_PRECEDENCE, status) ? 2 : 1;
}

function overallStatus(lists: Lists): HealthStatus {
  if (lists.errors.length) return "invalid";
  if (lists.halted.length) return "halted";
  if (lists.blockers.length) return "blocked";
  if (lists.propose_only.length) return "propose_only";
  return lists.degraded.length ? "degraded" : "pass";
}

function recordErrors(record: Fields): string[] {
  const layers = asObject(record.layers);
  const policy = asObject(record.aggregate_policy);
  return [
    parseTimestamp(record.checked_at) === undefined && `checked_at ${TIMESTAMP}`,
    ...unknownKeys(record, RECORD_KEYS).map((key) => `unknown key ${key}`),
    !isText(record.deployment_id) && "deployment_id must be a string that is not blank",
    record.schema_version !== HEALTH_SCHEMA_VERSION &&
      `schema_version must be ${HEALTH_SCHEMA_VERSION}`,
    !layers && "layers must be an object",
    ...unknownKeys(layers ?? {}, HEALTH_LAYERS).map((key) => `unknown layer ${key}`),
    record.aggregate_policy !== undefined && !policy && "aggregate_policy must be an object",
    !isOneOf([undefined, "fail_closed"], policy?.status) &&
      "aggregate_policy.status must be fail_closed",
    !isOptional("string", policy?.rule) && "aggregate_policy.rule must be a string",
    !isOptional("string", policy?.warning) && "aggregate_policy.warning must be a string",
  ].filter((error) => error !== false);
}

function reduceLayer(
  name: LayerName,
  layer: unknown,
  nowMs: number | undefined,
  lists: Lists,
): LayerReport {
  const checks = asObject(layer)?.checks;
  if (!Array.isArray(checks) || checks.length === 0) {
    const failure = asObject(layer) ? "no checks" : "missing layer";
    lists.blockers.push(`${name}: ${failure}`);
    return { status: "fail", failures: [failure] };
  }
  const failures: string[] = [];
  let status: LayerReport["status"] | undefined;
  for (const [index, value] of checks.entries()) {
    const check = asObject(value);
    const label = isText(check?.id) ? check.id : `checks[${index}]`;
    const code = isOneOf(Object.keys(REASON_LISTS), check?.reason_code)
      ? (check?.reason_code as ReasonCode)
      : undefined;
    const list =
      (code && REASON_LISTS[code]) ?? (check?.critical === false ? "degraded" : "blockers");
    for (const [kind, text] of findings(check, nowMs)) {
      const entry = `${name}: ${label} ${text}`;
      if (kind === "issue") {
        lists[list].push(code && list !== "degraded" ? `${entry} (${code})` : entry);
        status = list === "degraded" && status !== "fail" ? "degraded" : "fail";
      } else lists.errors.push(entry);
      if (kind === "error only") continue;
      failures.push(`${label} ${text}`);
      lists.failures.push(entry);
    }
  }
  return { status: status ?? (failures.length ? "fail" : "pass"), failures };
}

/** What is wrong with one check, in the protocol's order. An "error only" is not among its layer's failures. */
function* findings(
  check: Fields | undefined,
  nowMs?: number,
): Generator<["issue" | "error" | "error only", string]> {
  if (!check) return yield ["error", "must be an object"];
  if (!isText(check.id)) yield ["error", "id must be a string that is not blank"];
  if (!isOneOf(CHECK_STATUSES, check.status))
    yield ["error", "status must be pass, fail or unknown"];
  if (!isOptional("boolean", check.critical)) yield ["error", "critical must be true or false"];
  if (!isOneOf([undefined, ...Object.keys(REASON_LISTS)], check.reason_code)) {
    yield ["error", "reason_code must be a known code"];
  }
  if (!isOptional("string", check.degradation_code))
    yield ["error", "degradation_code must be a string"];
  if (!isOptional("string", check.evidence)) yield ["error", "evidence must be a string"];
  if (check.status === "fail" || check.status === "unknown")
    yield ["issue", `status ${check.status}`];
  const observedMs = parseTimestamp(check.observed_at);
  if (observedMs === undefined) yield ["error only", `observed_at ${TIMESTAMP}`];
  const limitSeconds = Number.isSafeInteger(check.stale_after_seconds)
    ? Number(check.stale_after_seconds)
    : 0;
  if (limitSeconds < 1)
    yield ["error", "stale_after_seconds must be a whole number from 1 to 2^53-1"];
  else if (nowMs !== undefined && observedMs !== undefined) {
    const ageSeconds = Math.floor((nowMs - observedMs) / 1000);
    if (ageSeconds < 0) yield ["issue", "observed_at is after checked_at"];
    if (ageSeconds > limitSeconds) yield ["issue", `stale by ${ageSeconds - limitSeconds}s`];
  }
  if (!isText(check.summary)) yield ["error", "summary must be a string that is not blank"];
}

/** The value's fields, when it is a JSON object. */
export function asObject(value: unknown): Fields | undefined {
  return typeof value === "object" && value !== null && !Array.isArray(value)
    ? (value as Fields)
    : undefined;
}

/** Sorted, because JavaScript lists keys such as "1" first, whatever the file's order. */
function unknownKeys(fields: Fields, known: readonly string[]): string[] {
  return Object.keys(fields)
    .filter((key) => !known.includes(key) && fields[key] !== undefined)
    .sort();
}

/** Blank is what JavaScript's `trim` or Python's `strip` would remove. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: Python counts these as white space.
const NOT_SPACE = /[^\s\x1c-\x1f\x85]/;
const isText = (value: unknown): value is string =>
  typeof value === "string" && NOT_SPACE.test(value);
const isOneOf = (allowed: readonly unknown[], value: unknown) => allowed.includes(value);
const isOptional = (type: string, value: unknown) => value === undefined || typeof value === type;
