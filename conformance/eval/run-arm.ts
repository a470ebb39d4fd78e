import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import type { ConfigFile } from "../../schemas/config.ts";
import { ROOT } from "../support/programs.ts";
import { checkTask, type Task, writeFiles } from "./task.ts";

/** One way to do the tasks. `home` becomes its `FRONTIER_HOME`, so it has its own ledger, budget and transcripts. */
export interface Arm {
  name: string;
  config: ConfigFile;
  advise: boolean;
  home: string;
  env: NodeJS.ProcessEnv;
}

interface Spending {
  localTokens: number;
  /** The advisor's tokens, and those of any backend that is not local. */
  frontierTokens: number;
  costUsd: number;
  unpricedTokens: number;
}

export interface Result extends Spending {
  task: string;
  kind: Task["kind"];
  /** `pass`, `wrong`, or the code of the error that ended the job. */
  outcome: string;
  seconds: number;
  jobId?: string;
  said: string;
}

/** Gives each task to `frontier delegate` in a repository of its own, one at a time. */
export async function* runArm(arm: Arm, tasks: Task[]): AsyncGenerator<Result> {
  writeFiles(arm.home, { "config.json": JSON.stringify(arm.config) });
  for (const task of tasks) {
    const workspace = realpathSync(mkdtempSync(join(tmpdir(), "frontier-eval-")));
    try {
      yield await runTask(arm, task, workspace);
    } finally {
      rmSync(workspace, { recursive: true, force: true });
    }
  }
}

async function runTask(arm: Arm, task: Task, workspace: string): Promise<Result> {
  writeFiles(workspace, task.files);
  await execa("git", ["init", "-q"], { cwd: workspace });
  const flags = [
    ...task.attach.flatMap((path) => ["--file", path]),
    ...(task.kind === "fix" ? ["--write", "--verify", "node test.js", "--protect", "test.js"] : []),
    ...(arm.advise ? ["--advise"] : []),
  ];
  const before = await readSpending(arm, workspace);
  const startedAt = performance.now();
  const {
    jobId,
    error,
    finalMessage = "",
  } = await frontier(arm, workspace, ["delegate", task.prompt, ...flags]);
  const seconds = Math.round((performance.now() - startedAt) / 100) / 10;
  // With no job there is no score: the backend, the key or a harness is missing.
  if (!jobId) throw new Error(`The ${arm.name} arm cannot run ${task.id}: ${error.message}`);
  const spent = await readSpending(arm, workspace);
  for (const key of Object.keys(spent) as (keyof Spending)[]) spent[key] -= before[key];
  const outcome =
    error?.code ?? ((await checkTask(task, finalMessage, workspace)) ? "pass" : "wrong");
  return { task: task.id, kind: task.kind, outcome, seconds, ...spent, jobId, said: finalMessage };
}

async function readSpending(arm: Arm, workspace: string): Promise<Spending> {
  const { week, error } = await frontier(arm, workspace, ["usage"]);
  if (error) throw new Error(`The ${arm.name} arm cannot start: ${error.message}`);
  const paid = (key: string) => week.frontier[key] + week.remote[key];
  return {
    localTokens: week.local.tokens,
    frontierTokens: paid("tokens"),
    costUsd: paid("costUsd"),
    unpricedTokens: paid("unpricedTokens"),
  };
}

async function frontier({ env, home }: Arm, cwd: string, args: string[]) {
  const { stdout, stderr } = await execa(
    process.execPath,
    [join(ROOT, "dist/frontier.mjs"), ...args, "--json"],
    {
      cwd,
      env: { ...env, FRONTIER_HOME: home },
      extendEnv: false,
      stdin: "ignore",
      reject: false,
    },
  );
  if (!stdout) throw new Error(`frontier ${args[0]} printed no JSON: ${stderr}`);
  return JSON.parse(stdout);
}
