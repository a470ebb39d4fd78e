import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { HANG } from "./support/scripted-server.ts";
import { makeUser, serve } from "./support/user.ts";

// One worst case is about $0.107: 4,096 tokens out at $25 a million, and a short prompt.
const THREE_WORST_CASES = { advisor: { usdPerDay: 0.33, models: ["anthropic/claude-opus-4-7"] } };
const DEAR_REPLY = { text: "advice", usage: { input: 200, output: 4096 } };
const spent = (user) => user.ledger().reduce((sum, { usage }) => sum + usage.costUsd, 0);
const sent = (user) => user.ledger().filter(({ outcome }) => outcome !== "refused");

test("twenty processes at once never spend past a budget that covers three", async () => {
  let finished = 0;
  const advisor = await serve(async () => {
    // No reply until the rest have had their verdicts, so that only reservations can hold the line.
    await vi.waitUntil(() => finished + advisor.requests.length >= 20, { timeout: 50_000 });
    return DEAR_REPLY;
  });
  const user = makeUser({ advisor, config: THREE_WORST_CASES });
  const exits = await Promise.all(
    Array.from({ length: 20 }, (_, at) =>
      user.json(["consult", `question ${at}`]).finally(() => finished++),
    ),
  );
  expect(exits.map(({ exitCode }) => exitCode).sort()).toEqual([
    ...Array(3).fill(0),
    ...Array(17).fill(2),
  ]);
  expect([advisor.requests.length, sent(user).length]).toEqual([3, 3]);
  expect(spent(user)).toBeLessThanOrEqual(0.33);
  expect(await user.json(["usage"])).toMatchObject({
    frontier: { tokens: 3 * 4296 },
    refusals: { usd_per_day: 17 },
  });
});

test.for([1, 2, 3])(
  "with processes killed at seeded moments (%i), every request is charged and the budget holds",
  async (seed) => {
    const delays = fc.sample(fc.noBias(fc.nat(1500)), { seed, numRuns: 20 });
    const processes = [];
    const advisor = await serve(async ({ last }) => {
      // Whatever the machine's speed, the first request to arrive dies in flight.
      if (advisor.requests.length === 1) processes[Number(last)].kill("SIGKILL");
      await sleep(delays[Number(last)] / 4);
      return DEAR_REPLY;
    });
    const user = makeUser({ advisor, config: THREE_WORST_CASES });
    processes.push(...delays.map((_, at) => user.frontier(["consult", `${at}`])));
    for (const [at, child] of processes.entries())
      if (at % 5 > 0) setTimeout(() => child.kill("SIGKILL"), delays[at]);
    await Promise.all(processes);
    const { budget } = await user.json(["usage"]);
    expect(sent(user).length).toBeGreaterThanOrEqual(advisor.requests.length);
    expect(sent(user).map(({ outcome }) => outcome)).toContain("lost");
    expect(new Set(sent(user).map(({ id }) => id)).size).toBe(sent(user).length);
    expect(budget.spentUsd).toBeCloseTo(spent(user));
    expect(budget.spentUsd).toBeLessThanOrEqual(0.33);
    expect(readdirSync(join(user.state, "reservations"))).toEqual([]);
  },
);

test("a spent budget, and an advisor with no credit, never stop local work", async () => {
  const advisor = await serve([{ status: 402, body: {} }]);
  const user = makeUser({ advisor, backend: await serve(["done"]) });
  expect(await user.json(["consult", "why?"])).toMatchObject({ status: "failed", exitCode: 1 });
  expect(await user.json(["health"])).toMatchObject({
    status: "degraded",
    can_mutate: true,
    exitCode: 0,
  });
  user.configure({ advisor: { usdPerDay: 0, callsPerSession: 0, unpricedTokensPerDay: 0 } });
  expect(await user.json(["delegate", "work"])).toMatchObject({
    status: "completed",
    usage: { costUsd: 0 },
  });
});

test("a model with no price is limited by tokens, until the config prices it", async () => {
  const advisor = await serve([DEAR_REPLY]);
  const limits = { models: ["openai/novel"], unpricedTokensPerDay: 6000 };
  const user = makeUser({ advisor, config: { advisor: limits } });
  expect((await user.frontier(["consult", "one"])).stderr).toContain("price unknown");
  expect(await user.json(["consult", "two"])).toMatchObject({
    error: { code: "unpriced_tokens_per_day" },
    exitCode: 2,
  });
  user.configure({ advisor: limits, prices: { "openai/novel": { input: 1000, output: 0 } } });
  expect(await user.json(["consult", "three"])).toMatchObject({ usage: { costUsd: 0.2 } });
});

test("each command is its own session, unless one is named", async () => {
  const user = makeUser({
    advisor: await serve(["advice"]),
    config: { advisor: { callsPerSession: 1 } },
  });
  const exits = [];
  for (const [at, FRONTIER_SESSION] of ["", "", "mine", "mine"].entries()) {
    exits.push(
      (await user.json(["consult", `question ${at}`], { env: { FRONTIER_SESSION } })).exitCode,
    );
  }
  expect(exits).toEqual([0, 0, 0, 2]);
});

test("a halt stops a running consult and refuses new calls, until it is lifted", async () => {
  const advisor = await serve(({ last }) => (last === "slow" ? HANG : "advice"));
  const user = makeUser({ advisor, backend: await serve(["done"]) });
  const running = user.json(["consult", "slow"]);
  await vi.waitUntil(() => advisor.requests.length > 0, { timeout: 20_000 });
  await user.frontier(["halt"]);
  const haltedAt = Date.now();
  const halted = { status: "refused", error: { code: "halted" }, exitCode: 2 };
  expect(await running).toMatchObject(halted);
  expect(Date.now() - haltedAt).toBeLessThan(5000);
  expect(await user.json(["consult", "new"])).toMatchObject(halted);
  expect(await user.json(["delegate", "new"])).toMatchObject(halted);
  expect(await user.json(["health"])).toMatchObject({ status: "halted", exitCode: 2 });
  await user.frontier(["halt", "--lift"]);
  expect(await user.json(["consult", "new"])).toMatchObject({ status: "ok" });
  expect(await user.json(["health"])).toMatchObject({ status: "pass", exitCode: 0 });
});

test("state is private to the user, and the ledger holds no text", async () => {
  const user = makeUser({
    advisor: await serve(["zebra"]),
    backend: await serve(["zebra"]),
    env: { FRONTIER_SESSION: "mine" },
  });
  await user.frontier(["consult", "zebra"]);
  await user.frontier(["delegate", "zebra"], { input: "piped" });
  expect(user.ledger().map(({ v, kind, side }) => [v, kind, side])).toEqual([
    [1, "consult", "frontier"],
    [1, "worker", "local"],
  ]);
  expect(JSON.stringify(user.ledger())).not.toContain("zebra");
  const paths = readdirSync(user.state, { recursive: true }).filter(
    (path) => path !== "config.json",
  );
  expect(paths.filter((path) => statSync(join(user.state, path)).mode & 0o077)).toEqual([]);
});
