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

/**
 * The list that an issue with this reason code goes to. With `null`, the check's `critical`
 * decides.
 */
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

/**
 * Something wrong with one check. An `issue` is bad news in a well-formed check, and an `error` is
 * a fault of form. An `error only` is such a fault that is not also listed among the failures.
 */
type Fault = [kind: "issue" | "error" | "error only", text: string];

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
  "The first that applies wins: invalid, halted, blocked, propose_only, degraded, pass. " +
  "The last two may mutate.";

/**
 * Reduces any JSON value to a report that lists every problem. It never throws, and `checked_at` is
 * its only clock.
 */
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
    for (const name of HEALTH_LAYERS) {
      const layer = asObject(record.layers)?.[name];
      layers[name] = reduceLayer(name, layer, nowMs, lists);
    }
  } else {
    lists.errors.push("the record must be a JSON object");
  }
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

/**
 * 0 where the deployment may mutate, 2 where a valid record says it may not, 1 for anything else.
 */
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
  const errors: string[] = [];
  if (parseTimestamp(record.checked_at) === undefined) errors.push(`checked_at ${TIMESTAMP}`);
  for (const key of unknownKeys(record, RECORD_KEYS)) errors.push(`unknown key ${key}`);
  if (!isText(record.deployment_id)) {
    errors.push("deployment_id must be a string that is not blank");
  }
  if (record.schema_version !== HEALTH_SCHEMA_VERSION) {
    errors.push(`schema_version must be ${HEALTH_SCHEMA_VERSION}`);
  }
  if (!layers) errors.push("layers must be an object");
  for (const key of unknownKeys(layers ?? {}, HEALTH_LAYERS)) errors.push(`unknown layer ${key}`);
  if (record.aggregate_policy !== undefined && !policy) {
    errors.push("aggregate_policy must be an object");
  }
  if (!isOneOf([undefined, "fail_closed"], policy?.status)) {
    errors.push("aggregate_policy.status must be fail_closed");
  }
  if (!isOptional("string", policy?.rule)) errors.push("aggregate_policy.rule must be a string");
  if (!isOptional("string", policy?.warning)) {
    errors.push("aggregate_policy.warning must be a string");
  }
  return errors;
}

/** Reports on one layer, and adds what is wrong with it to `lists`. */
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
  const issueLists = new Set<keyof Lists>();
  for (const [index, value] of checks.entries()) {
    const check = asObject(value);
    const label = isText(check?.id) ? check.id : `checks[${index}]`;
    const code = isReasonCode(check?.reason_code) ? check.reason_code : undefined;
    const list = listFor(code, check?.critical);
    for (const [kind, text] of findFaults(check, nowMs)) {
      const entry = `${name}: ${label} ${text}`;
      if (kind === "issue") {
        lists[list].push(code && list !== "degraded" ? `${entry} (${code})` : entry);
        issueLists.add(list);
      } else {
        lists.errors.push(entry);
      }
      if (kind === "error only") continue;
      failures.push(`${label} ${text}`);
      lists.failures.push(entry);
    }
  }
  if (failures.length === 0) return { status: "pass", failures };
  const isOnlyDegraded = issueLists.size === 1 && issueLists.has("degraded");
  return { status: isOnlyDegraded ? "degraded" : "fail", failures };
}

/** The list that a check's issues go to. */
function listFor(code: ReasonCode | undefined, critical: unknown): keyof Lists {
  const listOfCode = code && REASON_LISTS[code];
  if (listOfCode) return listOfCode;
  return critical === false ? "degraded" : "blockers";
}

/** What is wrong with one check, in the protocol's order. */
function* findFaults(check: Fields | undefined, nowMs: number | undefined): Generator<Fault> {
  if (!check) {
    yield ["error", "must be an object"];
    return;
  }
  if (!isText(check.id)) yield ["error", "id must be a string that is not blank"];
  if (!isOneOf(CHECK_STATUSES, check.status)) {
    yield ["error", "status must be pass, fail or unknown"];
  }
  if (!isOptional("boolean", check.critical)) yield ["error", "critical must be true or false"];
  if (check.reason_code !== undefined && !isReasonCode(check.reason_code)) {
    yield ["error", "reason_code must be a known code"];
  }
  if (!isOptional("string", check.degradation_code)) {
    yield ["error", "degradation_code must be a string"];
  }
  if (!isOptional("string", check.evidence)) yield ["error", "evidence must be a string"];
  if (check.status === "fail" || check.status === "unknown") {
    yield ["issue", `status ${check.status}`];
  }
  yield* findTimeFaults(check, nowMs);
  if (!isText(check.summary)) yield ["error", "summary must be a string that is not blank"];
}

function* findTimeFaults(check: Fields, nowMs: number | undefined): Generator<Fault> {
  const observedMs = parseTimestamp(check.observed_at);
  if (observedMs === undefined) yield ["error only", `observed_at ${TIMESTAMP}`];
  const limitSeconds = check.stale_after_seconds;
  if (typeof limitSeconds !== "number" || !Number.isSafeInteger(limitSeconds) || limitSeconds < 1) {
    yield ["error", "stale_after_seconds must be a whole number from 1 to 2^53-1"];
    return;
  }
  if (nowMs === undefined || observedMs === undefined) return;
  const ageSeconds = Math.floor((nowMs - observedMs) / 1000);
  if (ageSeconds < 0) yield ["issue", "observed_at is after checked_at"];
  if (ageSeconds > limitSeconds) yield ["issue", `stale by ${ageSeconds - limitSeconds}s`];
}

/** The value's fields, when it is a JSON object. */
export function asObject(value: unknown): Fields | undefined {
  const isObject = typeof value === "object" && value !== null && !Array.isArray(value);
  return isObject ? (value as Fields) : undefined;
}

/**
 * The keys are sorted, because JavaScript lists keys such as "1" first, whatever the file's order.
 */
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
const isReasonCode = (value: unknown): value is ReasonCode =>
  isOneOf(Object.keys(REASON_LISTS), value);
const isOneOf = (allowed: readonly unknown[], value: unknown) => allowed.includes(value);
const isOptional = (type: string, value: unknown) => value === undefined || typeof value === type;
