import { basename, join, relative } from "node:path";
import type { Check } from "../../schemas/job.ts";
import { Refusal } from "../base/errors.ts";
import { relevantOutput } from "../digest/output.ts";
import { listUncopied } from "../files/project.ts";
import type { Confinement } from "../sandbox/confinement.ts";
import { prepareDependencies } from "../sandbox/dependencies.ts";
import { runSandboxed } from "../sandbox/run.ts";
import { makePrivateFolder } from "../state/files.ts";
import { commandTimeoutMs } from "../worker/tools/run.ts";
import { type Copy, resetCopy } from "../workspace/copy.ts";
import { findObstacle } from "../workspace/file-version.ts";
import type { RunningJob } from "./running-job.ts";
import { scratchFolder } from "./store.ts";

/** How npm, Python, make and the shell say that what they were to run is not there. */
const CANNOT_START = [
  /^npm (error|ERR!) (Missing script|code ENOTCACHED)/i,
  /^\S+: No module named (pytest|mypy|ruff|tox|nox|coverage)$/i,
  /^make: \*\*\* .* Error 127$/i,
  /^\S*sh: (\d+: )?eval: .*(syntax error|unexpected EOF)/i,
];
/** A shell's exit codes for a command that is not executable, or not found. */
const CANNOT_START_CODES = [126, 127];
/** A later run is given this many times as long as the first took. */
const SLOWDOWN = 1.5;
/** A check that fails at once may take far longer to pass, so it gets this much of a job at least. */
const LEAST_SHARE_OF_JOB = 0.15;
/** Taking the patch and resetting the copy, around a check. */
const MARGIN_MS = 2000;

/** Runs a write job's `verify` on the starting tree and the patch alone. */
export class Checker {
  readonly #job: RunningJob;
  readonly #copy: Copy;
  readonly #confinement: Confinement;
  readonly #command: string;
  #runs = 0;
  /** How long the first run took, if it ended by itself. */
  #firstMs = 0;

  constructor(job: RunningJob, copy: Copy, confinement: Confinement, command: string) {
    this.#job = job;
    this.#copy = copy;
    this.#confinement = confinement;
    this.#command = command;
  }

  /** The run before any attempt. Refuses a check that cannot start, and notes one that passes. */
  async runFirst(): Promise<Check> {
    const startedAt = Date.now();
    // A check that hangs must leave time to cure that, and then to run again.
    const check = await this.#run("before", Math.max(1000, (this.#job.deadlineAt - startedAt) / 2));
    if (check.exitCode !== null) this.#firstMs = Date.now() - startedAt;
    if (!hasPassed(check)) refuseIfCannotStart(check);
    else {
      this.#job.recorder.note(
        "The check passed before the change too, so it does not show that the task was done.",
      );
    }
    return check;
  }

  /** A run on the patch that was last captured. */
  async runAgain(): Promise<Check> {
    const timeoutMs = Math.max(
      commandTimeoutMs(this.#job.deadlineAt),
      this.#expectedMs() + MARGIN_MS,
    );
    return this.#run("after", timeoutMs);
  }

  /** When a worker must stop, for its patch still to be checked before the job's deadline. */
  workerDeadline(): number {
    const { deadlineAt } = this.#job;
    const keptMs = Math.min(this.#expectedMs() + MARGIN_MS, (deadlineAt - Date.now()) / 2);
    return deadlineAt - keptMs;
  }

  #expectedMs(): number {
    return Math.max(SLOWDOWN * this.#firstMs, LEAST_SHARE_OF_JOB * this.#job.plan.job.timeoutMs);
  }

  async #run(phase: Check["phase"], timeoutMs: number): Promise<Check> {
    const { plan, recorder, signal } = this.#job;
    const command = this.#command;
    recorder.emit({ type: "step", text: `verify: ${command}`, isCheck: true });
    // The worker could have left a config or a cache in the usual scratch folder.
    const scratch = join(scratchFolder(plan.job.jobId), `check-${this.#runs++}`);
    const confinement = { ...this.#confinement, scratch };
    if (phase === "after") await resetCopy(this.#copy);
    await prepareCopy(this.#copy, confinement);
    try {
      const ending = await runSandboxed(command, confinement, { signal, timeoutMs });
      const { exitCode, timedOut } = ending;
      const output = timedOut ? `${ending.output}\n[Stopped: it ran too long]` : ending.output;
      const check = { command, phase, observedAt: new Date().toISOString(), exitCode, output };
      recorder.emit({ type: "check", check });
      return check;
    } finally {
      await resetCopy(this.#copy);
    }
  }
}

/** Whether a run of the check passed. */
export function hasPassed({ exitCode }: Check): boolean {
  return exitCode === 0;
}

/** Whether two runs failed in the same way, but for their timings and addresses. */
export function isSameFailure(one: Check, other: Check): boolean {
  const stable = ({ output }: Check) => output.replace(/0x[\da-f]+|\d+\.\d+|\d+ ?m?s\b/gi, "");
  return one.exitCode === other.exitCode && stable(one) === stable(other);
}

/** Adds what no tree holds: the dependencies, and a current folder that is empty or ignored. */
export async function prepareCopy({ root }: Copy, confinement: Confinement): Promise<void> {
  const { cwd, scratch } = confinement;
  makePrivateFolder(scratch);
  if (!findObstacle(root, `${relative(root, cwd)}/`)) makePrivateFolder(cwd);
  await prepareDependencies(confinement);
}

/** Names what a failed check mentions and the copy lacks, since no attempt can cure that. */
export async function noteUncopied(job: RunningJob, { output }: Check): Promise<void> {
  const names = new Set(output.split(/[^\p{L}\d_.@-]+/u));
  const uncopied = await listUncopied(job.plan.caller.workspace);
  const lacking = uncopied.filter((path) => names.has(basename(path))).slice(0, 5);
  if (lacking.length === 0) return;
  job.recorder.note(
    `The check may need ignored or secret files, which the copy lacks: ${lacking.join(", ")}.`,
  );
}

function refuseIfCannotStart({ exitCode, output }: Check): void {
  const cause = output.split("\n").find((line) => CANNOT_START.some((sign) => sign.test(line)));
  if (!cause && !CANNOT_START_CODES.includes(exitCode ?? 0)) return;
  const problem = `The verify command cannot start: ${relevantOutput(cause ?? output, 100)}`;
  const next =
    "Give one that runs in the workspace with no network, or none if the task is to create it.";
  throw new Refusal("verify_cannot_start", `${problem}\n${next}`);
}
