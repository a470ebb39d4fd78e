// Makes tasks from a checkout of QuixBugs: https://github.com/jkoppel/QuixBugs
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import which from "which";
import { findTasks, passesTests, type QuixBug } from "./task.ts";

// These were fixed before any model was run. Changing one makes earlier results incomparable.
const SEED = "frontier-quixbugs-1";
const HELD_OUT_COUNT = 16;
const CHECK_SECONDS = 10;

/**
 * The tasks that `chosen` names: `all`, `held-out`, `tuning`, or ids with commas between them.
 * The first 16 sound programs in the seeded order are held out, and the others are for tuning.
 */
export async function chooseQuixBugs(checkout: string, chosen: string): Promise<QuixBug[]> {
  const tasks = orderBySeed(listPrograms(checkout)).map((name) => readTask(checkout, name));
  if (!which.sync("pytest", { nothrow: true })) throw new Error("QuixBugs needs pytest on PATH.");
  if (!["all", "held-out", "tuning"].includes(chosen)) return findTasks(tasks, chosen);

  const sound: QuixBug[] = [];
  for (const task of tasks) {
    if (chosen === "held-out" && sound.length === HELD_OUT_COUNT) break;
    const flaw = await findFlaw(task);
    if (flaw) console.error(`${task.id} is left out, because ${flaw}.`);
    else sound.push(task);
  }
  return chosen === "tuning" ? sound.slice(HELD_OUT_COUNT) : sound;
}

/** Sorts names by the SHA-256 of `SEED:name`, which anyone can repeat without this code. */
export function orderBySeed(names: string[]): string[] {
  const rank = (name: string) => createHash("sha256").update(`${SEED}:${name}`).digest("hex");
  return names.toSorted((a, b) => (rank(a) < rank(b) ? -1 : 1));
}

function listPrograms(checkout: string): string[] {
  const tests = join(checkout, "python_testcases");
  if (!existsSync(tests)) {
    throw new Error(`${checkout} has no python_testcases. Name a checkout of jkoppel/QuixBugs.`);
  }
  return readdirSync(tests).flatMap((file) => /^test_(\w+)\.py$/.exec(file)?.[1] ?? []);
}

/** The buggy program with only what its tests need. The correct one stays out of `files`. */
function readTask(checkout: string, name: string): QuixBug {
  const read = (path: string) => readFileSync(join(checkout, path), "utf8");
  const program = `python_programs/${name}.py`;
  const test = `python_testcases/test_${name}.py`;
  const paths = [program, test, "conftest.py"];
  if (read(test).includes("from node import")) paths.push("python_testcases/node.py");
  if (read(test).includes("from load_testdata import")) {
    paths.push("python_testcases/load_testdata.py", `json_testcases/${name}.json`);
  }
  return {
    kind: "quixbugs",
    id: name,
    prompt: `The tests fail. Fix the bug in ${program}.`,
    files: Object.fromEntries(paths.map((path) => [path, read(path)])),
    attach: [program],
    program,
    // Some bugs loop for ever. When pytest is interrupted, it says which line was running.
    check: `timeout -s INT -k 2 ${CHECK_SECONDS} pytest -x -q --tb=short ${test}`,
    protect: ["conftest.py", "python_testcases", "json_testcases"],
    solution: { [program]: read(`correct_python_programs/${name}.py`) },
  };
}

/** Why the check cannot tell a fix of this program from its bug, if it cannot. */
async function findFlaw(task: QuixBug): Promise<string | undefined> {
  if (!(await passesTests(task, task.solution[task.program]))) return "its solution fails";
  if (await passesTests(task, task.files[task.program])) return "its bug passes";
  return undefined;
}
