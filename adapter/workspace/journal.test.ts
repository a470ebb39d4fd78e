import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { build } from "esbuild";
import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { makeFolder, makeRepository, writeFiles } from "../../conformance/support/folders.ts";
import { ROOT } from "../../conformance/support/programs.ts";
import { makePatch, readTree } from "../../conformance/support/write-jobs.ts";
import { listFolder } from "../base/disk.ts";
import { statePath } from "../state/files.ts";
import { applyPatch, undoPatch } from "./apply.ts";
import { isApplied, recoverApplies, transact } from "./journal.ts";
import { readPatch } from "./patch.ts";

const program = join(makeFolder(), "killed-apply.mjs");
const text = (first, last = "end") => `${first}\n2\n3\n4\n${last}\n`;

beforeAll(() => {
  const banner = {
    js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);',
  };
  const options = {
    bundle: true,
    platform: "node",
    format: "esm",
    define: { __filename: '""' },
    banner,
  };
  return build({
    ...options,
    entryPoints: [join(ROOT, "conformance/fixtures/killed-apply.ts")],
    outfile: program,
  });
});

/** Whether the process was killed before it had finished. */
function runKilled(action, job, moment) {
  const { signal, stderr } = spawnSync(process.execPath, [program, action, job, `${moment}`], {
    encoding: "utf8",
  });
  expect(stderr).toBe("");
  return signal === "SIGKILL";
}

async function prepare(files, work) {
  const workspace = makeRepository(files);
  const job = await makePatch(workspace, work);
  const before = readTree(workspace);
  await applyPatch(job);
  const after = readTree(workspace);
  await undoPatch(job);
  const expectWhole = () => {
    expect(readTree(workspace)).toEqual(isApplied(job) ? after : before);
    expect(listFolder(statePath("journals"))).toEqual([]);
  };
  return { workspace, job, expectWhole };
}

const prepareMixed = () =>
  prepare({ a: "1", b: "1", "to-file/x": "1", "to-folder": "1" }, (root) => {
    for (const path of ["to-file", "to-folder"]) fs.rmSync(join(root, path), { recursive: true });
    writeFiles(root, { a: "2", b: "2", "to-file": "2", "to-folder/deep/x": "2" });
    fs.symlinkSync("a", join(root, "link"));
  });

test.for(["apply", "undo"])(
  "a kill after any single write of %s leaves the tree whole",
  async (action) => {
    const { job, expectWhole } = await prepareMixed();
    const outcomes = new Set();
    for (let moment = 1, wasKilled = true; wasKilled; moment++) {
      await (action === "apply" ? undoPatch : applyPatch)(job);
      wasKilled = runKilled(action, job, moment);
      await recoverApplies();
      expectWhole();
      if (wasKilled) outcomes.add(isApplied(job));
    }
    expect(outcomes.size).toBe(2);
  },
);

test("a kill during recovery is recovered from in turn", async () => {
  const { job, expectWhole } = await prepareMixed();
  const property = fc.asyncProperty(
    fc.integer({ min: 8, max: 28 }),
    fc.integer({ min: 1, max: 12 }),
    async (first, second) => {
      await undoPatch(job);
      expect(runKilled("apply", job, first)).toBe(true);
      runKilled("recover", job, second);
      await recoverApplies();
      expectWhole();
    },
  );
  await fc.assert(property, { seed: 6, numRuns: 20 });
});

test("a kill from outside at seeded moments leaves the tree whole", async () => {
  const files = (content) =>
    Object.fromEntries(Array.from({ length: 200 }, (_, n) => [`d${n % 7}/f${n}`, content]));
  const { job, expectWhole } = await prepare(files("1"), files("2"));
  let interrupted = 0;
  for (const delayMs of fc.sample(fc.nat(40), { seed: 6, numRuns: 10 })) {
    const child = spawn(process.execPath, [program, isApplied(job) ? "undo" : "apply", job, "0"]);
    const closed = once(child, "close");
    await once(child.stdout, "data");
    await sleep(delayMs);
    child.kill("SIGKILL");
    await closed;
    interrupted += listFolder(statePath("journals")).length;
    await recoverApplies();
    expectWhole();
  }
  expect(interrupted).toBeGreaterThan(0);
});

test.for([
  [
    "on other lines of both is kept, and the patch goes",
    { a: text("new", "mine"), c: text("old", "mine") },
    false,
  ],
  ["over a line that was patched is kept, and the patch completes", { a: text("mine") }, true],
  ["over a line yet to be patched is kept, and the patch goes", { c: text("mine") }, false],
])("an edit after the kill %s", async ([, edits, applied]) => {
  const files = (first) => ({ a: text(first), b: text(first), c: text(first) });
  const { workspace, job } = await prepare(files("old"), files("new"));
  runKilled("apply", job, 9);
  expect(readTree(workspace)).toMatchObject({ a: text("new"), c: text("old") });
  writeFiles(workspace, edits);
  await recoverApplies();
  const kept = Object.entries(edits).map(([path, content]) => [
    path,
    content.replace("new", "old"),
  ]);
  expect(readTree(workspace)).toEqual({
    ...files(applied ? "new" : "old"),
    ...Object.fromEntries(kept),
  });
  expect(isApplied(job)).toBe(applied);
});

test("a file that changes between the plan and its turn stops the whole apply", async () => {
  const { workspace, job } = await prepare({ a: "1", b: "1" }, { a: "2", b: "2" });
  const applying = transact({ workspace, jobFolder: job, applies: true }, async () => {
    writeFiles(workspace, { b: "mine" });
    return readPatch(job).changes;
  });
  await expect(applying).rejects.toMatchObject({ code: "conflict" });
  expect([readTree(workspace), isApplied(job)]).toEqual([{ a: "1", b: "mine" }, false]);
});

test("processes that apply at once take turns", async () => {
  const workspace = makeRepository({ a: text("1") });
  const jobs = [
    await makePatch(workspace, { a: text("x") }),
    await makePatch(workspace, { a: text("1", "y") }),
  ];
  const children = [...jobs, ...jobs].map((job) =>
    spawn(process.execPath, [program, "apply", job, "0"]),
  );
  expect(await Promise.all(children.map(async (child) => (await once(child, "exit"))[0]))).toEqual([
    0, 0, 0, 0,
  ]);
  expect(readTree(workspace)).toEqual({ a: text("x", "y") });
});
