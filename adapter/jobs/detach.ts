import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { bundledProgram, nodeProgram } from "../base/programs.ts";
import { statePath } from "../state/files.ts";
import { processIdOf } from "../state/process-id.ts";
import type { Plan } from "./plan.ts";
import { jobFolder, writeJobRecord } from "./store.ts";

/**
 * Hands a job to a process of its own, which outlives this one. Returns once that process has
 * started, or died.
 */
export async function detach(plan: Plan): Promise<void> {
  const log = openSync(join(jobFolder(plan.job.jobId), "runner.log"), "a", 0o600);
  const env = { ...process.env, FRONTIER_HOME: statePath() };
  const runner = spawn(nodeProgram(), [bundledProgram("runner")], {
    cwd: statePath(),
    env,
    detached: true,
    windowsHide: true,
    stdio: ["pipe", "pipe", log],
  });
  closeSync(log);
  await once(runner, "spawn");
  const { pid = 0, stdin, stdout } = runner;
  // From here on, a runner that dies is a lost job to every reader.
  const job = { ...plan.job, runner: processIdOf(pid) ?? `${pid}-0`, detached: true };
  writeJobRecord(job);
  stdin?.on("error", () => {}).end(JSON.stringify({ ...plan, job }));
  await Promise.race([once(runner, "exit"), ...(stdout ? [once(stdout, "data")] : [])]);
  stdout?.destroy();
  runner.unref();
}
