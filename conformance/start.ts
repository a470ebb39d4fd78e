// `npm start`: one delegation and one consult over this repository. With arguments, it is the command line.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { execa } from "execa";
import {
  type Advice,
  checkHealth,
  formatCount,
  formatPercent,
  type Job,
  type NotDone,
} from "../adapter/index.ts";
import { describeAdvice, describeJob } from "../tools/results.ts";
import { type Seen, startScriptedServer } from "./support/scripted-server.ts";

const CLI = resolve("dist/frontier.mjs");
const TASK = "Which line sets how many consults a session gets before its share is limited?";
const QUESTION = "Can a request slip past the daily budget in this gate?";

if (process.argv.length > 2) {
  const cli = spawn(process.execPath, [CLI, ...process.argv.slice(2)], {
    cwd: process.env.INIT_CWD,
    stdio: "inherit",
  });
  process.exitCode = (await once(cli, "exit"))[0] ?? 1;
} else await demonstrate();

async function demonstrate(): Promise<void> {
  const { checks } = (await checkHealth({ cwd: "." })).record.layers.execution;
  const problemWith = (id: string) =>
    checks.find((check) => check.id === id && check.status !== "pass")?.summary;
  const server = await startScriptedServer(playScript, { models: ["scripted"] });
  // Scripted calls get a state folder of their own, so that no made-up token enters the user's ledger.
  const home = mkdtempSync(join(tmpdir(), "frontier-start-"));
  writeFileSync(
    join(home, "config.json"),
    JSON.stringify({ baseUrl: server.baseUrl, advisor: { models: ["anthropic/scripted"] } }),
  );
  const scripted = {
    FRONTIER_HOME: home,
    ANTHROPIC_API_KEY: "none",
    ANTHROPIC_BASE_URL: server.origin,
  };
  const run = async <T>(
    command: string,
    text: string,
    file: string,
    problem: string | undefined,
  ): Promise<T> => {
    console.log(`\n$ frontier ${command} "${text}" --file ${file}`);
    if (problem) console.log(`(A scripted server stands in, and no model runs. ${problem})`);
    const options = { env: problem ? scripted : {}, stdin: "ignore", reject: false } as const;
    const result = JSON.parse(
      (await execa(process.execPath, [CLI, command, text, "--file", file, "--json"], options))
        .stdout,
    );
    const { body, facts } = result.jobId
      ? describeJob(result)
      : result.error
        ? { body: result.error.message, facts: result.status }
        : describeAdvice(result);
    console.log(`\n${body}\n[${facts}]`);
    if (result.error) process.exitCode = 1;
    return result;
  };
  try {
    const job = await run<Job | NotDone>(
      "delegate",
      TASK,
      "adapter/gate/decide.ts",
      problemWith("backend"),
    );
    const advice = await run<Advice | NotDone>(
      "consult",
      QUESTION,
      "adapter/gate/reserve.ts:20-45",
      problemWith("advisor"),
    );
    const [worker = 0, frontier = 0] = [job, advice].map((result) =>
      "usage" in result ? result.usage.inputTokens + result.usage.outputTokens : 0,
    );
    const share = formatPercent(frontier / (worker + frontier || 1));
    console.log(
      `\nToken split: ${formatCount(worker)} worker, ${formatCount(frontier)} frontier (${share} frontier).`,
    );
  } finally {
    server.close();
    rmSync(home, { recursive: true, force: true });
  }
}

function playScript({ path, last }: Seen): string {
  if (path.endsWith("/messages"))
    return `Scripted advice: the request held ${last.split("\n").length} lines. A real advisor would answer here.`;
  const [, number, line] = /^(\d+): (const EARLY_CONSULTS.*)$/m.exec(last) ?? [];
  return `Scripted answer: adapter/gate/decide.ts:${number} has "${line}".`;
}
