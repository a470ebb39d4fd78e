import { once } from "node:events";
import { setImmediate as nextRound } from "node:timers/promises";
import { execa } from "execa";
import { toPlainText } from "../base/format.ts";
import { bundledProgram, nodeProgram } from "../base/programs.ts";
import { endStrays } from "./strays.ts";

export interface Launch {
  /** The command that starts the agent. */
  program: string[];
  jobId: string;
  signal: AbortSignal;
  args: string[];
  cwd: string;
  env: Record<string, string>;
}

interface Supervised {
  /** Settles when the program has ended, or the job is stopped. */
  ended: Promise<unknown>;
  /** The end of its output. Once it has ended, the last line says how. */
  said: () => string;
  /** Ends it, and all that it started. */
  stop: () => Promise<void>;
}

/**
 * What the agent is given as its task. The relay puts the real one in its place, since the agent's
 * own input could trim it, cap it or read it as a command.
 */
const OPENING = "Begin.";
const KEPT_CHARACTERS = 1000;

/** Starts pi or Codex in a process group that ends with this process, however this one ends. */
export function supervise({ program, jobId, args, cwd, env, signal }: Launch): Supervised {
  const command = [bundledProgram("supervisor"), jobId, OPENING, ...program, ...args];
  const supervisor = execa(nodeProgram(), command, {
    cwd,
    env,
    extendEnv: false,
    detached: true,
    buffer: false,
    reject: false,
    cleanup: false,
  });
  let said = "";
  for (const stream of [supervisor.stdout, supervisor.stderr]) {
    stream.on("data", (chunk) => {
      said = (said + chunk).slice(-KEPT_CHARACTERS);
    });
  }

  let { pid } = supervisor;
  // The supervisor does this itself, unless it was the one that was killed.
  const killGroup = () => {
    try {
      if (pid && process.platform !== "win32") process.kill(-pid, "SIGKILL");
    } catch {
      // The group has already gone.
    }
    // Later, the id may be another process's.
    pid = undefined;
  };
  const waitForExit = async () => {
    // A grandchild could hold the output open, so this waits for the exit alone. A program that
    // could not start has none.
    if (pid) await once(supervisor, "exit");
    else said = `${(await supervisor).shortMessage}`;
    killGroup();
    // Its last words are in the pipe by now, but may be read only in the next round of events.
    await nextRound();
    await nextRound();
  };
  const exited = waitForExit();
  const stop = async () => {
    supervisor.stdin.destroy();
    killGroup();
    await exited;
    await endStrays(jobId);
    supervisor.stdout.destroy();
    supervisor.stderr.destroy();
  };
  const aborted = signal.aborted ? Promise.resolve() : once(signal, "abort");
  return { ended: Promise.race([exited, aborted]), said: () => toPlainText(said).trim(), stop };
}
