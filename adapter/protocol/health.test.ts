import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Value } from "@sinclair/typebox/value";
import { buildSync } from "esbuild";
import fc from "fast-check";
import { expect, test } from "vitest";
import expected from "../../conformance/runtime-health/expected.json" with { type: "json" };
import {
  anyRecords,
  makeCheck,
  makeRecord,
  NOW,
  soundRecords,
} from "../../conformance/support/health-records.ts";
import { need, ROOT } from "../../conformance/support/programs.ts";
import { HealthRecordSchema } from "./health-schema.ts";
import { healthExitCode, parseStrictJson, parseTimestamp, reduceHealth } from "./index.ts";

const read = (...path) => parseStrictJson(readFileSync(join(...path), "utf8"));
const withCheck = (fields) => reduceHealth(makeRecord({ process: [makeCheck(fields)] }));

function outline(report) {
  const { status, can_mutate } = report;
  const lists = Object.entries(report).filter(([, value]) => Array.isArray(value) && value.length);
  const layers = Object.values(report.layers).map((layer) => layer.status);
  return {
    status,
    can_mutate,
    exit_code: healthExitCode(status),
    layers,
    ...Object.fromEntries(lists),
  };
}

test.each(Object.keys(expected))("the golden record %s gives its expected result", (name) => {
  expect(
    outline(reduceHealth(read(ROOT, `conformance/runtime-health/records/${name}.json`))),
  ).toEqual(expected[name]);
});

test("the SDK's eight fixtures give the statuses and list lengths of their namesakes here", (context) => {
  const folder = join(need(context, "upstream data"), "health/fixtures");
  const lengths = (result) =>
    Object.entries(result).map(([key, value]) => [
      key,
      key !== "layers" && Array.isArray(value) ? value.length : value,
    ]);
  const names = Object.keys(expected).filter((name) => name !== "clock-edges");
  expect(names).toHaveLength(8);
  for (const name of names) {
    expect(lengths(outline(reduceHealth(read(folder, `${name}.json`)))), name).toEqual(
      lengths(expected[name]),
    );
  }
});

test("a report keeps the protocol's key order, even for a value that is no object", () => {
  const report = reduceHealth([]);
  expect(Object.keys(report).join(" ")).toBe(
    "status schema_version aggregate can_mutate deployment_id checked_at layers errors failures blockers propose_only halted degraded rule",
  );
  expect(report).toMatchObject({
    status: "invalid",
    checked_at: null,
    errors: ["the record must be a JSON object"],
  });
  expect(report.layers).toEqual({});
  expect(healthExitCode("fine")).toBe(1);
});

test.each([
  ...[
    "build 1",
    "2026-02-30T00:00:00Z",
    "Aug 6 2026 00:00:00 GMT",
    "2026-08-06T24:00:00Z",
    "2026-08-06t00:00:00z",
  ],
  ...[
    "20260806T000000Z",
    "2026-W32-4T00:00:00Z",
    "2026-08-06T00:00:00+00",
    "2026-08-06T00:00:00,5Z",
  ],
  ...[
    "2026-08-06T00:00:00",
    "2026-08-06",
    "2026-08-06 00:00:00Z",
    "0000-01-01T00:00:00Z",
    "2026-08-06T23:59:60Z",
  ],
])("the timestamp %s is invalid", (text) => {
  expect(reduceHealth(makeRecord({}, { checked_at: text })).status).toBe("invalid");
  expect(outline(withCheck({ observed_at: text }))).toMatchObject({
    status: "invalid",
    layers: Array(4).fill("pass"),
  });
});

test("every instant of the years 1 to 9999 survives printing and parsing", () => {
  const dates = fc.date({
    min: new Date("0001-01-01T00:00:00Z"),
    max: new Date("9999-12-31T23:59:59Z"),
    noInvalidDate: true,
  });
  fc.assert(
    fc.property(dates, (date) => parseTimestamp(date.toISOString()) === date.getTime()),
    { seed: 1 },
  );
});

test.each([
  [{ observed_at: "2030-01-31T12:00:00.0005Z" }, "pass"],
  [{ stale_after_seconds: JSON.parse("60.0") }, "pass"],
  [{ stale_after_seconds: 2 ** 53 - 1 }, "pass"],
  ...[1e300, 2 ** 53, 0, 1.5, true, "60"].map((limit) => [
    { stale_after_seconds: limit },
    "invalid",
  ]),
  ...["\ufeff", "\x1f", "\x85"].map((id) => [{ id }, "invalid"]),
  [{ critical: null }, "invalid"],
  [{ reason_code: "constructor" }, "invalid"],
  [{ reason_code: "active_override" }, "pass"],
  [{ status: "fail", critical: false, reason_code: "no_ack_halt" }, "halted"],
  [{ status: "fail", critical: false, reason_code: "auth_failed" }, "blocked"],
  [{ status: "fail", critical: false, reason_code: "governance_gate_failed" }, "degraded"],
])("a check with %j reads %s", (fields, status) => expect(withCheck(fields).status).toBe(status));

test("a null policy status is invalid", () => {
  const { errors } = reduceHealth(makeRecord({}, { aggregate_policy: { status: null } }));
  expect(errors).toEqual(["aggregate_policy.status must be fail_closed"]);
});

test("a check with a bad id is named by its position", () => {
  expect(withCheck({ id: { toString: 1 }, status: "fail" }).blockers).toEqual([
    "process: checks[0] status fail",
  ]);
});

test("the reducer never throws, and never allows mutation with a critical check failing or stale", () => {
  let allowed = 0;
  const property = fc.property(fc.oneof(anyRecords, fc.jsonValue()), (record) => {
    if (!reduceHealth(record).can_mutate) return;
    allowed++;
    expect(
      Value.Check(HealthRecordSchema, record) || JSON.stringify(record).includes('"purpose"'),
    ).toBe(true);
    for (const check of Object.values(record.layers).flatMap((layer) => layer.checks)) {
      if (check.critical === false) continue;
      expect(check.status).toBe("pass");
      expect(Date.parse(NOW) - Date.parse(check.observed_at)).toBeLessThan(
        (check.stale_after_seconds + 1) * 1000,
      );
    }
  });
  fc.assert(property, { seed: 1, numRuns: 4000 });
  expect(allowed).toBeGreaterThan(100);
});

test("the schema and the reducer both accept sound records", () => {
  const agree = (record) =>
    Value.Check(HealthRecordSchema, record) && reduceHealth(record).status !== "invalid";
  fc.assert(fc.property(soundRecords, agree), { seed: 1 });
});

test("the reducer bundles without any package", () => {
  const options = { absWorkingDir: ROOT, bundle: true, write: false, metafile: true };
  const { inputs } = buildSync({
    ...options,
    entryPoints: ["adapter/protocol/health.ts"],
  }).metafile;
  expect(Object.keys(inputs).sort()).toEqual([
    "adapter/protocol/health.ts",
    "adapter/protocol/timestamp.ts",
  ]);
});
