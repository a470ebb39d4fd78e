// What a write job's copy and a one-file apply cost on 20,000 files, against `git worktree add` in the same repository.
import assert from "node:assert/strict";
import { appendFileSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { currentBranch } from "../../adapter/files/project.ts";
import { applyPatch } from "../../adapter/workspace/apply.ts";
import { makeCopy, releaseCopy } from "../../adapter/workspace/copy.ts";
import { capturePatch } from "../../adapter/workspace/patch.ts";
import { git, writeFiles } from "../support/folders.ts";

const FILES = 20_000;
const ROUNDS = 7;

const root = realpathSync(mkdtempSync(join(tmpdir(), "frontier-bench-")));
const workspace = join(root, "project");
const pathOf = (index) => `package${index % 20}/folder${index % 400}/file${index}.js`;
process.env.HOME = root;

try {
  for (let index = 0; index < FILES; index++) {
    const lines = Array.from(
      { length: 40 },
      (_, line) => `export const value${line} = ${Math.sin(index * 40 + line)};\n`,
    );
    writeFiles(workspace, { [pathOf(index)]: lines.join("") });
  }
  git(workspace, "init", "-q");
  git(workspace, "add", "-A");
  git(workspace, "-c", "gc.auto=0", "commit", "-qm", "Start");
  git(workspace, "gc", "-q");
  await sleep(1000);

  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    process.env.FRONTIER_HOME = join(root, `state${round}`);
    const worktree = await time(() =>
      git(workspace, "worktree", "add", "-q", "--detach", join(root, `tree${round}`)),
    );
    rounds.push({
      worktree,
      first: await time(() => runJob(round * 2)),
      second: await time(() => runJob(round * 2 + 1)),
    });
  }
  const median = (pick) => rounds.map(pick).sort((one, other) => one - other)[ROUNDS >> 1];
  console.log(
    `git worktree add: ${median(({ worktree }) => worktree).toFixed(0)} ms (medians of ${ROUNDS})`,
  );
  for (const [job, limit] of Object.entries({ first: 1.5, second: 0.6 })) {
    const ratio = median((round) => round[job] / round.worktree);
    console.log(
      `${job} job: ${median((round) => round[job]).toFixed(0)} ms, ${ratio.toFixed(2)} times (limit ${limit})`,
    );
    if (ratio > limit) process.exitCode = 1;
  }
} finally {
  rmSync(root, { recursive: true, force: true });
}

async function runJob(index) {
  const job = join(root, `job${index}`);
  await currentBranch(workspace);
  const copy = await makeCopy(workspace, job);
  appendFileSync(join(copy.root, pathOf(index)), "// changed\n");
  assert.equal((await capturePatch(job)).length, 1);
  releaseCopy(job);
  await applyPatch(job);
  assert.match(readFileSync(join(workspace, pathOf(index)), "utf8"), /changed\n$/);
}

async function time(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}
