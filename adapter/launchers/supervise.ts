import { once } from "node:events";
import { setImmediate as nextRound } from "node:timers/promises";
import { execa } from "execa";
import { toPlainText } from "../base/format.ts";
import { bundledProgram, nodeProgram } from "../base/programs.ts";
import type { Run } from "../jobs/plan.ts";
import { endStrays } from "./strays.ts";

export interface Launch {
  args: string[];
  cwd: string;
  env: Record<string, string>;
}

interface Supervised {
  /** Settles when the program has ended, or the job is stopped. */
  ended: Promise<undefined>;
  /** The end of its output. Once it has ended, the last line says how. */
  said: () => string;
  /** Ends it, and all that it started. */
  stop: () => Promise<void>;
}

// The task never passes through the worker's own input, where it could be trimmed, capped or read as a command.
const OPENING = "Begin.";

/** Starts the job's pi or Codex in a process group that ends with this process, however this one ends. */
export function supervise(run: Run, { args, cwd, env }: Launch): Supervised {
  const supervisor = execa(
    nodeProgram(),
    [bundledProgram("supervisor"), run.job.jobId, OPENING, ...run.program, ...args],
    {
      cwd,
      env,
      extendEnv: false,
      detached: true,
      buffer: false,
      reject: false,
      cleanup: false,
    },
  );
  let said = "";
  for (const stream of [supervisor.stdout, supervisor.stderr]) {
    stream.on("data", (chunk) => {
      said = (said + chunk).slice(-1000);
    });
  }
  let pid = supervisor.pid;
  // The supervisor does this itself, unless it was the one that was killed. Only once: later, the id may be another's.
  const killGroup = () => {
    try {
      if (pid && process.platform !== "win32") process.kill(-pid, "SIGKILL");
    } catch {
      // The group has already gone.
    }
    pid = undefined;
  };
  // Not the end of its output, which a grandchild could hold open. A program that could not start has no exit.
  const exited = (
    pid
      ? once(supervisor, "exit")
      : supervisor.then(({ shortMessage }) => (said = `${shortMessage}`))
  )
    .then(killGroup)
    // Its last words are in the pipe by now, but may be read only in the next round of events.
    .then(() => nextRound())
    .then(() => nextRound());
  const stop = async () => {
    supervisor.stdin.destroy();
    killGroup();
    await exited;
    await endStrays(run.job.jobId);
    supervisor.stdout.destroy();
    supervisor.stderr.destroy();
  };
  const aborted = run.signal.aborted ? Promise.resolve([]) : once(run.signal, "abort");
  return {
    ended: Promise.race([exited, aborted]).then(() => undefined),
    said: () => toPlainText(said).trim(),
    stop,
  };
}
