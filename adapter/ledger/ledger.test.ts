import { appendFileSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { useInstallation } from "../../conformance/support/in-process.ts";
import { describeUsage } from "../../tools/usage-text.ts";
import { NO_USAGE } from "../models/prices.ts";
import { readUsage } from "../reports/usage.ts";
import { recordHostTurn } from "./host-turns.ts";
import { dayOf, makeEntry, record } from "./ledger.ts";
import { readTotals } from "./totals.ts";

const HEAD = {
  session: "s",
  workspace: "/w",
  kind: "consult",
  side: "frontier",
  provider: "anthropic",
  model: "opus",
};
const spend = (costUsd, rest = {}) =>
  record(
    makeEntry(
      { ...HEAD, call: `${Math.random()}` },
      { outcome: "ok", usage: { ...NO_USAGE, inputTokens: 100, costUsd }, ...rest },
    ),
  );
const todayFile = (state) => join(state, "ledger", `${dayOf(new Date())}.jsonl`);
const turn = (baseUrl, id, inputTokens) => ({
  provider: "p",
  model: { id, baseUrl },
  counts: { inputTokens },
  estimated: false,
  latencyMs: 1,
  failed: false,
});

test("a line torn at any byte loses nothing else", () => {
  const line = Buffer.from(
    JSON.stringify({ v: 1, ...makeEntry({ ...HEAD, model: "café" }, { outcome: "ok" }) }),
  );
  const { state } = useInstallation();
  spend(1);
  let expected = 1;
  const property = fc.property(fc.integer({ min: 1, max: line.length - 1 }), (length) => {
    appendFileSync(todayFile(state), line.subarray(0, length));
    expect(readTotals("s").spentUsd).toBe(expected);
    spend(1);
    expect(readTotals("s").spentUsd).toBe(++expected);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test("a session is counted over all its days, and the budget over today alone", () => {
  const { state } = useInstallation();
  spend(3, { at: new Date(Date.now() - 40 * 86_400_000).toISOString() });
  spend(1);
  expect(readTotals("s")).toMatchObject({
    spentUsd: 1,
    tokens: { frontier: 200 },
    consults: { size: 2 },
  });
  expect(readdirSync(join(state, "ledger"))).toHaveLength(2);
});

test("a newer format stops the gate, and is not read as nothing spent", () => {
  const { state } = useInstallation();
  spend(1);
  appendFileSync(todayFile(state), '{"v":2}\n');
  expect(() => readTotals("s")).toThrow("Upgrade Frontier.");
});

test("a host's turn is counted on its model's side, and never drawn from the budget", async () => {
  const host = { ...useInstallation(), session: "s" };
  await recordHostTurn(host, turn("http://127.0.0.1:11434/v1", "small", 900));
  await recordHostTurn(host, turn("https://api.example.test", "claude-opus-4-7", 60));
  await recordHostTurn(host, turn("http://127.0.0.1:11434/v1", "big:cloud", 40));
  expect(await readUsage(host)).toMatchObject({
    local: { tokens: 900, costUsd: 0 },
    frontier: { tokens: 100, costUsd: 0.0003, unpricedTokens: 40 },
    frontierShare: 0.1,
    budget: { spentUsd: 0, leftUsd: 5 },
  });
});

test("usage shows the ratio against the mark, and claims none where the host is unseen", async () => {
  const host = { ...useInstallation(), session: "s" };
  spend(0.5);
  expect(describeUsage(await readUsage(host))).toContain("100% frontier, host's turns unseen");
  await recordHostTurn(host, turn("http://127.0.0.1:11434/v1", "small", 1900));
  spend(0, { outcome: "refused", code: "max_share", usage: NO_USAGE });
  const text = describeUsage(await readUsage(host));
  expect(text.split("\n\n")[0]).toBe(`Today
  ██████████████████████████████████████░░ 95:5
                                     ^ 90:10
  local     1,900 tokens
  frontier  100 tokens, $0.50
  budget    $0.50 spent, $4.50 of $5.00 left`);
  expect(text).toMatch(/Refusals\n {2}max_share +1\n/);
  expect(Math.max(...text.split("\n").map((line) => line.length))).toBeLessThanOrEqual(80);
});

test("a host's cloud model is not local, whatever the config says of its server", async () => {
  const baseUrl = "http://127.0.0.1:11434/v1";
  const host = useInstallation({ config: { baseUrl, local: true } });
  await recordHostTurn(host, turn(baseUrl, "big:cloud", 40));
  expect(await readUsage(host)).toMatchObject({ local: { tokens: 0 }, frontier: { tokens: 40 } });
});

test("a running process still counts what is spent after the ledger was deleted", () => {
  const { state } = useInstallation();
  for (const usd of [1, 1]) spend(usd);
  readTotals("s");
  rmSync(todayFile(state));
  spend(4);
  expect(readTotals("s").spentUsd).toBe(6);
});
