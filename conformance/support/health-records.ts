// Health records for tests: one sound record to bend, and a generator of sound and malformed ones.
import fc from "fast-check";
import {
  HEALTH_LAYERS,
  HEALTH_SCHEMA_VERSION,
  REASON_LISTS,
} from "../../adapter/protocol/health.ts";

export const NOW = "2030-01-31T12:00:00Z";

export const makeCheck = (fields = {}) => ({
  id: "probe",
  status: "pass",
  observed_at: NOW,
  stale_after_seconds: 60,
  summary: "Fine.",
  ...fields,
});

/** A passing record, with `layers` (name to checks) and `fields` in place of the sound ones. */
export const makeRecord = (layers = {}, fields = {}) => ({
  schema_version: HEALTH_SCHEMA_VERSION,
  deployment_id: "test",
  checked_at: NOW,
  layers: Object.fromEntries(
    HEALTH_LAYERS.map((name) => [name, { checks: layers[name] ?? [makeCheck()] }]),
  ),
  ...fields,
});

const rarely = (usual, rare, weight) => fc.oneof({ arbitrary: usual, weight }, rare);
const pick = fc.constantFrom;

const oddTimestamp = fc
  .tuple(
    pick(
      "2030-01-31",
      "2030-02-29",
      "2028-02-29",
      "1900-02-29",
      "0001-01-01",
      "0000-01-01",
      "9999-12-31",
      "٢٠٣٠-01-31",
    ),
    rarely(pick("T"), pick("t", " "), 9),
    pick("12:00:00", "11:59:00", "00:00:00", "23:59:59", "24:00:00", "12:00:60", "12:60:00"),
    pick("", "", ".0005", ".001", ".9999999999", ",5", "."),
    pick(
      "Z",
      "Z",
      "+09:00",
      "-00:00",
      "+23:59",
      "-23:59",
      "+24:00",
      "+00:60",
      "+00",
      "z",
      "",
      "Z\n",
    ),
  )
  .map((parts) => parts.join(""));

const junk = fc.oneof(
  pick(
    undefined,
    null,
    true,
    false,
    0,
    1,
    -1,
    1.5,
    2 ** 53 - 1,
    2 ** 53,
    1e300,
    [],
    {},
    { toString: 1 },
  ),
  pick("", " ", "\ufeff", "\x1f", "\x85", "\u180e", "\ud800", "constructor", "__proto__", "PASS"),
  oddTimestamp,
  fc.jsonValue({ maxDepth: 1, stringUnit: "binary" }),
);
const extraKeys = fc.dictionary(
  pick("10", "9", "z", "\uff5e", "😀", "\udc00", "__proto__", "purpose"),
  pick(1, null),
);

/** Records in which about one value in `oneIn` is junk. */
function records(oneIn) {
  const spoil = (arbitrary) => (oneIn ? rarely(arbitrary, junk, oneIn) : arbitrary);
  const object = (fields) => {
    const sound = fc.record(
      Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, spoil(value)])),
    );
    const extra = oneIn ? rarely(pick({}), extraKeys, oneIn) : pick({});
    return fc.tuple(sound, extra).map(([known, unknown]) => ({ ...known, ...unknown }));
  };
  const age = rarely(
    pick(0, 60_999),
    fc.oneof(pick(-1, 61_000), fc.integer({ min: -2000, max: 200_000 })),
    12,
  );
  const check = object({
    id: pick("a", "b", "é 😀"),
    status: rarely(pick("pass"), pick("fail", "unknown"), 9),
    critical: pick(undefined, true, false),
    reason_code: fc.oneof(pick(undefined), pick(...Object.keys(REASON_LISTS))),
    degradation_code: pick(undefined, "slow"),
    evidence: pick(undefined, ""),
    observed_at: age.map((ms) => new Date(Date.parse(NOW) - ms).toISOString()),
    stale_after_seconds: pick(60, 120),
    summary: pick("Fine."),
  });
  const layer = object({ checks: fc.array(spoil(check), { minLength: 1, maxLength: 2 }) });
  return spoil(
    object({
      schema_version: pick(HEALTH_SCHEMA_VERSION),
      deployment_id: pick("test"),
      checked_at: pick(NOW, "2030-01-31T21:00:00.0009+09:00"),
      layers: object(Object.fromEntries(HEALTH_LAYERS.map((name) => [name, layer]))),
      aggregate_policy: fc.option(
        object({ status: pick("fail_closed"), rule: pick("r"), warning: pick("w") }),
        {
          nil: undefined,
        },
      ),
    }),
  );
}

export const soundRecords = records(0);
export const anyRecords = fc.oneof(soundRecords, records(60), records(6));
