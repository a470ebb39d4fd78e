import { basename, relative } from "node:path";
import type { Check } from "../../schemas/job.ts";
import { Refusal } from "../base/errors.ts";
import { commandTimeoutMs, relevantOutput } from "../digest/output.ts";
import { listUncopied } from "../files/project.ts";
import type { Workbench } from "../launchers/harness.ts";
import type { Confinement } from "../sandbox/confinement.ts";
import { prepareDependencies } from "../sandbox/dependencies.ts";
import { runSandboxed } from "../sandbox/run.ts";
import { makePrivateFolder } from "../state/files.ts";
import { type Copy, resetCopy } from "../workspace/copy.ts";
import { findObstacle } from "../workspace/file-version.ts";
import type { Run } from "./plan.ts";

// How npm, Python, make and the shell say that what they were to run is not there, or is no command.
const CANNOT_START =
  /^npm (error|ERR!) (Missing script|code ENOTCACHED)|^\S+: No module named (pytest|mypy|ruff|tox|nox|coverage)$|^make: \*\*\* .* Error 127$|^\S*sh: (\d+: )?eval: .*(syntax error|unexpected EOF)/i;

/** Runs `verify` on the starting tree and the patch alone, and leaves nothing behind. Later runs are given the `first`. */
export async function runCheck(
  run: Run,
  copy: Copy,
  workbench: Workbench,
  command: string,
  first?: Check,
): Promise<Check> {
  const phase: Check["phase"] = first ? "after" : "before";
  run.log({ type: "step", text: `verify: ${command}` });
  // A scratch folder of its own, since the worker could have put a config or a cache in the usual one.
  const confinement = workbench.confinement(`check-${run.job.attempts ?? 0}`);
  if (phase === "after") await resetCopy(copy);
  await prepareCopy(copy, confinement);
  try {
    const {
      exitCode,
      timedOut,
      output: printed,
    } = await runSandboxed(command, confinement, {
      signal: run.signal,
      timeoutMs: checkTimeoutMs(run, first),
    });
    run.signal.throwIfAborted();
    const output = timedOut ? `${printed}\n[Stopped: it ran too long]` : printed;
    const check = { command, phase, observedAt: new Date().toISOString(), exitCode, output };
    run.log({ type: "check", check });
    return check;
  } finally {
    await resetCopy(copy);
  }
}

/** A check that hangs must leave time to cure that. The first has to fit twice, and later ones may be as slow as it. */
function checkTimeoutMs(run: Run, first: Check | undefined): number {
  if (!first) return Math.max(1000, (run.deadlineAt - Date.now()) / 2);
  const firstMs =
    first.exitCode === null ? 0 : Date.parse(first.observedAt) - Date.parse(`${run.job.startedAt}`);
  return Math.max(commandTimeoutMs(run), 1.5 * firstMs);
}

/** Adds what no tree holds: the dependencies, and a current folder that is empty or ignored. */
export async function prepareCopy({ root }: Copy, confinement: Confinement): Promise<void> {
  if (!findObstacle(root, `${relative(root, confinement.cwd)}/`))
    makePrivateFolder(confinement.cwd);
  await prepareDependencies(confinement);
}

/** Refuses a check that cannot start, and calls out one that passes already. */
export function judgeFirstCheck(run: Run, { exitCode, output }: Check): void {
  if (exitCode === 0)
    run.note("The check passed before the change too, so it does not show that the task was done.");
  // A shell's codes for a command that is not executable, or not found.
  const cause = exitCode !== 0 && output.split("\n").find((line) => CANNOT_START.test(line));
  if (exitCode === 126 || exitCode === 127 || cause) {
    throw new Refusal(
      "verify_cannot_start",
      `The verify command cannot start: ${relevantOutput(cause || output, 100)}\nGive one that runs in the workspace with no network, or none if the task is to create it.`,
    );
  }
}

/** Names what a failed check mentions and the copy lacks, since no attempt can cure that. */
export async function noteUncopied(run: Run, { output }: Check): Promise<void> {
  const names = new Set(output.split(/[^\p{L}\d_.@-]+/u));
  const lacking = (await listUncopied(run.job.workspace)).filter((path) =>
    names.has(basename(path)),
  );
  if (lacking.length > 0)
    run.note(
      `The check may need ignored or secret files, which the copy lacks: ${lacking.slice(0, 5).join(", ")}.`,
    );
}
