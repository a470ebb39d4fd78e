import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { runSandboxed } from "../../adapter/sandbox/run.ts";

export type Files = Record<string, string>;

interface Given {
  id: string;
  prompt: string;
  files: Files;
  /** What is passed with `--file`. The worker has to find the rest. */
  attach: string[];
}

/**
 * The answer must hold `answer` and none of `decoys`. Those are in the input too, so that a copy of
 * the input fails.
 */
export interface Question extends Given {
  kind: "log" | "code";
  answer: string;
  decoys: string[];
}

interface Change extends Given {
  /** The shell command that fails until the bug is fixed. */
  check: string;
  /** The files and folders that the worker may not change. */
  protect: string[];
  solution: Files;
}

/** The patch must pass `test.js`, and then `hiddenTest`, which the worker never sees. */
export interface Fix extends Change {
  kind: "fix";
  hiddenTest: string;
}

/** A program of QuixBugs, which must pass that benchmark's own tests. */
export interface QuixBug extends Change {
  kind: "quixbugs";
  program: string;
}

export type Task = Question | Fix | QuixBug;

/** The tasks that `ids` names, with commas between them. */
export function findTasks<T extends Task>(tasks: T[], ids: string): T[] {
  return ids.split(",").map((id) => {
    const task = tasks.find((task) => task.id === id);
    if (!task) throw new Error(`There is no task "${id}".`);
    return task;
  });
}

/** Whether `said`, or for a fix the files in `workspace`, solve the task. */
export async function checkTask(task: Task, said: string, workspace: string): Promise<boolean> {
  if (task.kind === "quixbugs") {
    const path = join(workspace, task.program);
    return existsSync(path) && (await passesTests(task, readFileSync(path, "utf8")));
  }
  if (task.kind === "fix") return passesHiddenTest(task, workspace);
  // A tool call left as text may hold the right word, as a guess.
  if (/"arguments"\s*:/.test(said)) return false;
  return mentions(said, task.answer) && !task.decoys.some((decoy) => mentions(said, decoy));
}

/** Whether `source`, as the task's program, passes the check among otherwise untouched files. */
export function passesTests(task: QuixBug, source: string): Promise<boolean> {
  return inNewFolder(async (folder) => {
    writeFiles(folder, { ...task.files, [task.program]: source });
    const { exitCode, output } = await runConfined(task.check, folder);
    // A program can exit with 0 before any test has run.
    return exitCode === 0 && /^\d+ passed/m.test(output);
  });
}

async function passesHiddenTest(task: Fix, workspace: string): Promise<boolean> {
  const test = `${task.files["test.js"]}${task.hiddenTest}\nconsole.log("All held.");\n`;
  writeFiles(workspace, { "hidden.js": test });
  const { exitCode, output } = await runConfined("node hidden.js", workspace);
  return exitCode === 0 && output.includes("All held.");
}

/** Runs a command in Frontier's sandbox, as any code that a model wrote has to be run. */
export function runConfined(command: string, workspace: string) {
  return inNewFolder((scratch) => {
    const confinement = { workspace, cwd: workspace, scratch, readable: [] };
    return runSandboxed(command, confinement, { timeoutMs: 30_000 });
  });
}

/** Calls `use` with a temporary folder, and removes the folder afterwards. */
export async function inNewFolder<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "frontier-eval-")));
  try {
    return await use(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export function writeFiles(folder: string, files: Files): void {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

/** As a whole word, in any case. */
function mentions(text: string, word: string): boolean {
  return new RegExp(`(?<!\\w)${word.replace(/\W/g, "\\$&")}(?!\\w)`, "i").test(text);
}
