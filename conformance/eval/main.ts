// `npm run eval`: docs/eval.md says what it measures.
import { appendFileSync, mkdtempSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { type Result, runArm } from "./run-arm.ts";
import { TASK_SETS } from "./tasks.ts";

const USAGE = `npm run eval -- [--local CONFIG] [--advised CONFIG] [--frontier CONFIG] [--tasks all|tuning|held-out|ID,ID]
Each CONFIG is a Frontier config file in plain JSON. Name at least one.`;

await main().catch((error) => {
  console.error(`${error.message}\n\n${USAGE}`);
  process.exitCode = 1;
});

async function main() {
  const text = { type: "string" } as const;
  const { values } = parseArgs({
    options: { local: text, advised: text, frontier: text, tasks: text },
  });
  const { tasks: chosen = "all", ...files } = values;
  const tasks = TASK_SETS[chosen] ?? chosen.split(",").map(findTask);
  const configs = Object.entries(files).map(([name, path]) => [
    name,
    JSON.parse(readFileSync(path, "utf8")),
  ]);
  if (configs.length === 0) throw new Error("No arm is named.");
  const out = mkdtempSync(join(tmpdir(), "frontier-eval-results-"));
  console.error(`Results and transcripts: ${out}`);

  const rows = [];
  for (const [name, given] of configs) {
    // The arm decides these, whatever the file says.
    const config = {
      ...given,
      ...(name === "frontier" && { local: false }),
      worker: { ...given.worker, advise: false },
    };
    const arm = {
      name,
      config,
      advise: name === "advised",
      home: join(out, name),
      env: process.env,
    };
    const results = [];
    for await (const result of runArm(arm, tasks)) {
      results.push(result);
      appendFileSync(join(out, `${name}.jsonl`), `${JSON.stringify(result)}\n`);
      console.error(`${name} ${result.task}: ${result.outcome} (${result.seconds} s)`);
    }
    rows.push(summarise(name, results));
  }
  const head = [
    "Arm",
    "Passed",
    "Logs",
    "Code",
    "Fixes",
    "Local tokens",
    "Frontier tokens",
    "Dollars",
    "Seconds",
  ];
  for (const row of [head, head.map(() => "---"), ...rows]) console.log(`| ${row.join(" | ")} |`);
}

function findTask(id: string) {
  const task = TASK_SETS.all.find((task) => task.id === id);
  if (!task) throw new Error(`There is no task "${id}".`);
  return task;
}

function summarise(name: string, results: Result[]) {
  const sum = (key: string) => results.reduce((total, result) => total + result[key], 0);
  const passed = (some: Result[]) =>
    `${some.filter(({ outcome }) => outcome === "pass").length}/${some.length}`;
  return [
    name,
    passed(results),
    ...["log", "code", "fix"].map((kind) =>
      passed(results.filter((result) => result.kind === kind)),
    ),
    sum("localTokens"),
    sum("frontierTokens"),
    sum("unpricedTokens") > 0 ? "unknown" : sum("costUsd").toFixed(4),
    Math.round(sum("seconds")),
  ];
}
