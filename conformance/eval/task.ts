import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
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

/** The answer must hold `answer` and none of `decoys`, which are in the input too, so that a copy of it fails. */
export interface Question extends Given {
  kind: "log" | "code";
  answer: string;
  decoys: string[];
}

/** The patch must pass `test.js`, and then `hiddenTest`, which the worker never sees. */
export interface Fix extends Given {
  kind: "fix";
  hiddenTest: string;
  solution: Files;
}

export type Task = Question | Fix;

/** Whether `said`, or for a fix the files in `workspace`, solve the task. */
export async function checkTask(task: Task, said: string, workspace: string): Promise<boolean> {
  // A tool call left as text may hold the right word, as a guess.
  if (/"arguments"\s*:/.test(said)) return false;
  if (task.kind !== "fix")
    return mentions(said, task.answer) && !task.decoys.some((decoy) => mentions(said, decoy));
  writeFiles(workspace, {
    "hidden.js": `${task.files["test.js"]}${task.hiddenTest}\nconsole.log("All held.");\n`,
  });
  const scratch = mkdtempSync(join(tmpdir(), "frontier-eval-check-"));
  try {
    // A model wrote this code, so it runs confined.
    const confinement = { workspace, cwd: workspace, scratch, readable: [] };
    const { exitCode, output } = await runSandboxed("node hidden.js", confinement, {
      timeoutMs: 20_000,
    });
    return exitCode === 0 && output.includes("All held.");
  } finally {
    rmSync(scratch, { recursive: true, force: true });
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
