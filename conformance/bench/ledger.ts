// A million ledger entries over a year: one gate decision in a warm process, and `frontier usage` from a cold one.
import { join } from "node:path";
import { loadConfig } from "../../adapter/config/load.ts";
import { reserve, settle } from "../../adapter/gate/reserve.ts";
import { dayOf, makeEntry, record } from "../../adapter/ledger/ledger.ts";
import { NO_USAGE } from "../../adapter/models/prices.ts";
import { writePrivate } from "../../adapter/state/files.ts";
import { frontier, interleave, makeBenchUser, printTable, spread, time } from "./measure.ts";

const user = makeBenchUser({ baseUrl: "http://127.0.0.1/v1" });
process.env.FRONTIER_HOME = user.state;
const { advisor: limits } = await loadConfig(user.cwd);
const head = {
  workspace: user.cwd,
  kind: "consult",
  side: "frontier",
  provider: "anthropic",
  model: "claude-opus-4-7",
};
const entry = (session, at) =>
  makeEntry(
    { ...head, session, call: `${Math.random()}` },
    { at, outcome: "ok", usage: { ...NO_USAGE, inputTokens: 900, costUsd: 0.001 } },
  );

for (let back = 0; back < 365; back++) {
  const date = new Date(Date.now() - back * 86_400_000);
  const entries = Array.from({ length: 2740 }, (_, at) =>
    entry(`session ${back} ${at % 50}`, date.toISOString()),
  );
  writePrivate(
    join(user.state, "ledger", `${dayOf(date)}.jsonl`),
    entries.map((one) => `${JSON.stringify({ v: 1, ...one })}\n`).join(""),
  );
  // The worst case for the gate: a session that was in use on every day of the year.
  record(entry("all year", date.toISOString()));
}

const decide = (session) => async () => {
  const request = entry(session, new Date().toISOString());
  const ms = await time(() =>
    reserve(request, {
      limits,
      consult: { id: request.call, inputTokens: 900, countsShare: true },
    }),
  );
  settle(request);
  return ms;
};
const gate = await interleave({ today: decide("session 0 1"), year: decide("all year") }, 201);
const { usage } = await interleave({ usage: () => time(() => frontier(user, "usage")) }, 9);
printTable([
  ["With 1,000,465 entries", "Time"],
  ["Gate decision and reservation, a session from today", spread(gate.today, "ms")],
  ["The same, a session used on all 365 days", spread(gate.year, "ms")],
  ["`frontier usage`, whole process", spread(usage, "ms")],
]);
