import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const POLITE_MS = 300;
// A process that is stuck in the kernel must not hold the job open.
const PATIENCE_MS = 5000;

/**
 * Ends every other process whose TMPDIR is in a job's scratch folder, and waits until they have
 * gone. On Linux, Codex starts its sandbox outside the worker's process group. That goes on writing
 * after Codex has died, or if it was just starting, waits for ever. Its helper for files inherits
 * only PATH and TMPDIR, so a mark of our own would miss it.
 */
export async function endStrays(jobId: string): Promise<void> {
  if (process.platform !== "linux") return;
  const startedAt = Date.now();
  // Two empty looks in a row, since a process shows no environment while it changes its program.
  for (let emptyLooks = 0; Date.now() - startedAt < PATIENCE_MS; await sleep(10)) {
    const signal = Date.now() - startedAt < POLITE_MS ? "SIGTERM" : "SIGKILL";
    const found = readdirSync("/proc").filter((name) => signalIfOfJob(Number(name), jobId, signal));
    emptyLooks = found.length > 0 ? 0 : emptyLooks + 1;
    if (emptyLooks === 2) return;
  }
}

function signalIfOfJob(pid: number, jobId: string, signal: NodeJS.Signals): boolean {
  if (!pid || pid === process.pid) return false;
  try {
    const environment = readFileSync(`/proc/${pid}/environ`, "latin1").split("\0");
    const folders = environment.find((entry) => entry.startsWith("TMPDIR="))?.split("/");
    return folders?.includes(jobId) === true && process.kill(pid, signal);
  } catch {
    // Gone, or another user's.
    return false;
  }
}
