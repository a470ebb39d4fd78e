// `npm start`: a question and a consult over this repository, and a fix in a throwaway project.
// With arguments, it is the command line.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { execa } from "execa";
import { checkHealth, formatCount, formatPercent, type Usage } from "../adapter/index.ts";
import { probeSandbox } from "../adapter/sandbox/probe.ts";
import { describeAdvice, describeJob } from "../tools/results.ts";
import { call, type Seen, type Step, startScriptedServer } from "./support/scripted-server.ts";

const CLI = resolve("dist/frontier.mjs");
const QUESTION = "Which line sets how many consults a session gets before its share is limited?";
const DOUBT = "Can a request slip past the daily budget in this gate?";
const FIX = "Fix the bug in sum.js.";
const PROJECT = {
  "sum.js": "exports.sum = (a, b) => a - b;\n",
  "test.js": 'require("node:assert").equal(require("./sum.js").sum(1, 2), 3);\n',
};

/** What makes a command use the scripted server, and the reason that it has to. */
interface StandIn {
  env: Record<string, string>;
  reason: string;
}

if (process.argv.length > 2) {
  const options = { cwd: process.env.INIT_CWD, stdio: "inherit" } as const;
  const cli = spawn(process.execPath, [CLI, ...process.argv.slice(2)], options);
  process.exitCode = (await once(cli, "exit"))[0] ?? 1;
} else {
  const server = await startScriptedServer(playScript, { models: ["scripted"] });
  const folder = mkdtempSync(join(tmpdir(), "frontier-start-"));
  try {
    await demonstrate(folder, server);
  } finally {
    server.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

async function demonstrate(folder: string, server: { origin: string; baseUrl: string }) {
  // Scripted calls get their own state folder, so that no made-up token enters the user's ledger.
  const config = { baseUrl: server.baseUrl, advisor: { models: ["anthropic/scripted"] } };
  const env = {
    FRONTIER_HOME: makeFolder(join(folder, "state"), { "config.json": JSON.stringify(config) }),
    ANTHROPIC_API_KEY: "none",
    ANTHROPIC_BASE_URL: server.origin,
  };
  const { checks } = (await checkHealth({ cwd: "." })).record.layers.execution;
  const [worker, advisor] = ["backend", "advisor"].map((id) => {
    const problem = checks.find((check) => check.id === id && check.status !== "pass");
    return problem && { env, reason: `${problem.summary}` };
  });

  const read = await show(["delegate", QUESTION, "--file", "adapter/gate/decide.ts"], ".", worker);
  const project = makeFolder(join(folder, "project"), PROJECT);
  const sandbox = await probeSandbox();
  if (!sandbox.works) console.log(`\n(The next job goes unchecked. ${sandbox.reason})`);
  const check = sandbox.works ? ["--verify", "node test.js"] : [];
  const fixed = await show(["delegate", FIX, "--write", ...check], project, worker);
  const advised = await show(["consult", DOUBT, "--file", "adapter/gate/reserve.ts"], ".", advisor);

  const split = `${formatCount(read + fixed)} worker, ${formatCount(advised)} frontier`;
  const share = formatPercent(advised / (read + fixed + advised || 1));
  console.log(`\nToken split: ${split} (${share} frontier).`);
}

/** Runs a command and prints its result. Gives the tokens that it used. */
async function show(args: string[], cwd: string, standIn: StandIn | undefined): Promise<number> {
  const typed = args.map((word) => (word.includes(" ") ? `"${word}"` : word));
  console.log(`\n$ frontier ${typed.join(" ")}`);
  if (standIn) console.log(`(A scripted server stands in, and no model runs. ${standIn.reason})`);
  const options = { cwd, env: standIn?.env ?? {}, stdin: "ignore", reject: false } as const;
  const { stdout } = await execa(process.execPath, [CLI, ...args, "--json"], options);
  const result = JSON.parse(stdout);
  if (result.error) process.exitCode = 1;
  if (!result.usage) {
    console.log(`\n${result.error.message}\n[${result.status}]`);
    return 0;
  }
  const { body, facts } = result.jobId ? describeJob(result) : describeAdvice(result);
  console.log(`\n${body}\n[${facts}]`);
  const { inputTokens, outputTokens }: Usage = result.usage;
  return inputTokens + outputTokens;
}

function makeFolder(folder: string, files: Record<string, string>): string {
  mkdirSync(folder, { mode: 0o700 });
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return folder;
}

function playScript({ path, tools, turn, last }: Seen): Step {
  if (path.endsWith("/messages")) {
    const size = `${last.split("\n").length} lines`;
    return `Scripted advice: the request held ${size}. A real advisor would answer here.`;
  }
  if (tools.includes("edit")) {
    const edit = call("edit", { path: "sum.js", oldText: "a - b", newText: "a + b" });
    return turn === 0 ? edit : "Scripted answer: sum now adds.";
  }
  const [, number, line] = /^(\d+): (const EARLY_CONSULTS.*)$/m.exec(last) ?? [];
  return `Scripted answer: adapter/gate/decide.ts:${number} has "${line}".`;
}
