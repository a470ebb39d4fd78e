import fc from "fast-check";
import { expect, test } from "vitest";
import {
  anyRecords,
  makeCheck,
  makeRecord,
  NOW,
} from "../../conformance/support/health-records.ts";
import { judgeHealth } from "./judge-health.ts";

const NOW_MS = Date.parse(NOW);
const beside = (fields) =>
  makeRecord({ governance: [makeCheck(), makeCheck({ id: "extra", ...fields })] });

test("allows a sound record, and warns of a failing optional check", () => {
  expect(judgeHealth(makeRecord(), NOW_MS)).toMatchObject({
    canMutate: true,
    halted: false,
    reasons: [],
    warnings: [],
  });
  expect(judgeHealth(beside({ status: "fail", critical: false }), NOW_MS)).toMatchObject({
    canMutate: true,
    warnings: ["governance: extra status fail"],
  });
});

test.each([
  ["an old record", makeRecord(), 301_000, "checked_at is more than 300s old"],
  ["a record from the future", makeRecord(), -1, "checked_at is in the future"],
  [
    "a check that has gone stale since",
    beside({ stale_after_seconds: 5 }),
    7000,
    "governance: extra stale by 2s",
  ],
  [
    "a layer of optional checks",
    makeRecord({ process: [makeCheck({ critical: false, status: "fail" })] }),
    0,
    "process: no critical check",
  ],
  [
    "a failed gate that is marked optional",
    beside({ status: "fail", critical: false, reason_code: "governance_gate_failed" }),
    0,
    "governance: extra status fail (governance_gate_failed)",
  ],
  [
    "an override that says pass",
    beside({ reason_code: "active_override" }),
    0,
    "governance: extra status fail (active_override)",
  ],
])("refuses %s, which the reducer allows", (_case, record, laterMs, reason) => {
  const { canMutate, halted, reasons, report } = judgeHealth(record, NOW_MS + laterMs);
  expect([canMutate, report.can_mutate, halted]).toEqual([
    false,
    true,
    reason.includes("override"),
  ]);
  expect(reasons).toContain(reason);
});

test("sees a halt in an invalid record", () => {
  const verdict = judgeHealth(
    beside({ status: "fail", reason_code: "no_ack_halt", summary: "" }),
    NOW_MS,
  );
  expect(verdict).toMatchObject({ canMutate: false, halted: true, report: { status: "invalid" } });
});

test("warns of repeated ids and an ill-typed purpose", () => {
  const record = beside({ id: "probe" });
  record.layers.process.purpose = 1;
  expect(judgeHealth(record, NOW_MS)).toMatchObject({
    canMutate: true,
    warnings: ["process: purpose is not a string", "governance: check ids repeat"],
  });
});

test("refuses without a record or a clock", () => {
  expect(judgeHealth(undefined, NOW_MS).reasons).toEqual(["the record must be a JSON object"]);
  expect(judgeHealth(makeRecord(), Number.NaN).canMutate).toBe(false);
});

test("never allows what the reducer refuses, and never misses its halt", () => {
  const property = fc.property(
    anyRecords,
    fc.integer({ min: -10, max: 5000 }),
    (record, laterMs) => {
      const { canMutate, halted, report } = judgeHealth(record, NOW_MS + laterMs);
      if (!report.can_mutate || halted) expect(canMutate).toBe(false);
      if (report.halted.length) expect(halted).toBe(true);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
