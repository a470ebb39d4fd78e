// A program: `supervisor <job id> <opening words> <command> <argument>...`. It leads a process
// group, runs a worker in it, and ends the whole group when its own stdin closes, which also happens
// when the runner is killed.
import { spawn, spawnSync } from "node:child_process";
import { endStrays } from "./strays.ts";

const [jobId = "none", opening = "", command = "", ...args] = process.argv.slice(2);

async function endGroup(): Promise<void> {
  await endStrays(jobId);
  if (process.platform === "win32") spawnSync("taskkill", ["/PID", `${process.pid}`, "/T", "/F"]);
  else process.kill(-process.pid, "SIGKILL");
}

function report(ending: string): void {
  process.stderr.write(`\n${ending}\n`, endGroup);
}

process.stdin.on("close", endGroup).resume();
process.on("SIGTERM", endGroup);
// With the runner gone, nobody reads the report.
process.stderr.on("error", () => {});
const worker = spawn(command, args, { stdio: ["pipe", "inherit", "inherit"], windowsHide: true });
worker.on("error", (error) => report(error.message));
worker.on("exit", (code, signal) => report(signal ? `killed by ${signal}` : `exit code ${code}`));
// A worker that exits without reading is reported above.
worker.stdin.on("error", () => {}).end(opening);
