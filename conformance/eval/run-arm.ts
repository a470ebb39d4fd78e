import { appendFileSync, existsSync, readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { runAider } from "./aider.ts";
import type { Arm, Report } from "./arm.ts";
import { runFrontier } from "./frontier.ts";
import { type Counts, canMeter, startMeter } from "./meter.ts";
import { checkTask, inNewFolder, type Task, writeFiles } from "./task.ts";

export interface Result extends Report, Partial<Counts> {
  task: string;
  kind: Task["kind"];
  /** `pass`, `wrong`, or the code of the error that ended the job. */
  outcome: string;
  serverCpuSeconds?: number;
}

/**
 * Does the tasks one at a time, and saves each result beside the arm's folder. A task that already
 * has a result there is not run again. `serverPid` is the process whose processor time is recorded.
 */
export async function runArm(arm: Arm, tasks: Task[], serverPid?: string): Promise<Result[]> {
  const path = `${arm.home}.jsonl`;
  const saved = recoverResults(path);
  const results: Result[] = [];
  for (const task of tasks) {
    let result = saved.find((result) => result.task === task.id);
    const note = result ? ", from an earlier run" : "";
    if (!result) {
      result = await inNewFolder((workspace) => runTask(arm, task, workspace, serverPid));
      appendFileSync(path, `${JSON.stringify(result)}\n`);
    }
    console.error(`${arm.name} ${task.id}: ${result.outcome} (${result.seconds} s${note})`);
    results.push(result);
  }
  return results;
}

/** Reads the saved results, and removes a last line that an interruption left unfinished. */
function recoverResults(path: string): Result[] {
  if (!existsSync(path)) return [];
  const lines = readFileSync(path, "utf8").match(/[^\n]*\n/g) ?? [];
  truncateSync(path, Buffer.byteLength(lines.join("")));
  return lines.map((line) => JSON.parse(line));
}

async function runTask(arm: Arm, task: Task, workspace: string, pid?: string): Promise<Result> {
  await makeRepository(workspace, task);
  const cpuBefore = pid && readCpuSeconds(pid);
  const report = await runMetered(arm, task, workspace);
  const serverCpuSeconds = pid && roundToTenth(readCpuSeconds(pid) - cpuBefore);
  const outcome = await judge(task, report, workspace);
  const seconds = roundToTenth(report.seconds);
  return { task: task.id, kind: task.kind, outcome, ...report, seconds, serverCpuSeconds };
}

/** Runs the arm, through the counting proxy if its server is on this machine. */
async function runMetered(arm: Arm, task: Task, workspace: string): Promise<Report> {
  const run = arm.name === "aider" ? runAider : runFrontier;
  if (!canMeter(arm.config.baseUrl)) return run(arm, task, workspace);
  const meter = await startMeter(arm.config.baseUrl, join(arm.home, "chats", `${task.id}.json`));
  const config = { ...arm.config, baseUrl: meter.baseUrl };
  try {
    const report = await run({ ...arm, config }, task, workspace);
    return { ...report, ...(await meter.stop()) };
  } catch (error) {
    await meter.stop();
    // The user knows the server's address, and not the proxy's.
    const message = error.message.replaceAll(meter.baseUrl, arm.config.baseUrl);
    throw new Error(message, { cause: error });
  }
}

async function judge(task: Task, report: Report, workspace: string): Promise<string> {
  if (report.errorCode) return report.errorCode;
  if (await checkTask(task, report.said, workspace)) return "pass";
  return report.timedOut ? "timeout" : "wrong";
}

async function makeRepository(folder: string, task: Task): Promise<void> {
  writeFiles(folder, task.files);
  // The user's own git settings could sign the commit or run hooks.
  const env = { GIT_CONFIG_GLOBAL: "/dev/null" };
  const git = (...args: string[]) => execa("git", args, { cwd: folder, env });
  await git("init", "-q");
  await git("add", "-A");
  await git("-c", "user.name=Eval", "-c", "user.email=eval@example.test", "commit", "-qm", "Start");
}

/** The processor time that a Linux process has used so far. */
function readCpuSeconds(pid: string): number {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  // The fields follow the program's name, which may hold spaces. A tick is a hundredth of a second.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const [userTicks, systemTicks] = fields.slice(11, 13).map(Number);
  return (userTicks + systemTicks) / 100;
}

function roundToTenth(value: number): number {
  return Math.round(value * 10) / 10;
}
