import * as fs from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { git, makeFolder, makeRepository, writeFiles } from "../../conformance/support/folders.ts";
import { makePatch, readTree } from "../../conformance/support/write-jobs.ts";
import { Refusal } from "../base/errors.ts";
import { currentBranch } from "../files/project.ts";
import { statePath } from "../state/files.ts";
import { applyPatch, undoPatch } from "./apply.ts";
import { isApplied } from "./journal.ts";

const lines = (edits = {}) => Array.from({ length: 9 }, (_, n) => `${edits[n] ?? n}\r\n`).join("");

test("every kind of file survives apply, undo and `git apply`, with the copy gone", async () => {
  const files = {
    old: "moves\n",
    "gone/x": "1",
    "a.bin": Buffer.from([0, 255, 1]),
    run: "#!/bin/sh\n",
    crlf: lines(),
  };
  const start = {
    ...files,
    "to-folder": "1",
    "to-file/x": "1",
    "to-link": "1",
    latin: Buffer.from([0xe9, 10]),
  };
  const workspace = makeRepository(start);
  const before = readTree(workspace);
  let after = {};
  const job = await makePatch(workspace, (root) => {
    for (const path of ["gone", "to-folder", "to-file", "to-link"])
      fs.rmSync(join(root, path), { recursive: true });
    fs.renameSync(join(root, "old"), join(root, "renamed"));
    fs.chmodSync(join(root, "run"), 0o755);
    fs.symlinkSync("crlf", join(root, "to-link"));
    writeFiles(root, {
      "a.bin": Buffer.from([0, 254]),
      crlf: lines({ 3: "x" }),
      latin: Buffer.from([0xe8]),
    });
    writeFiles(root, {
      "日本語/é ü.txt": "1",
      ':-a"\t*\n': "1",
      empty: "",
      "to-folder/x/y": "1",
      "to-file": "1",
    });
    after = readTree(root);
  });
  fs.rmSync(statePath("copies"), { recursive: true });
  git(workspace, "gc", "-q", "--prune=now");

  expect([await applyPatch(job), await applyPatch(job)]).toEqual([
    { changed: true },
    { changed: false },
  ]);
  expect([readTree(workspace), isApplied(job)]).toEqual([after, true]);
  expect([await undoPatch(job), await undoPatch(job)]).toEqual([
    { changed: true },
    { changed: false },
  ]);
  expect([readTree(workspace), isApplied(job)]).toEqual([before, false]);
  git(workspace, "apply", "--whitespace=nowarn", join(job, "patch.diff"));
  expect(readTree(workspace)).toEqual(after);
});

test("permissions, an empty folder and an edit that the user made too are as before after undo", async () => {
  const workspace = makeRepository({ edited: "1", deleted: "1", same: "1" });
  fs.mkdirSync(join(workspace, "empty"));
  for (const path of ["edited", "deleted"]) fs.chmodSync(join(workspace, path), 0o600);
  const permissions = (path) => fs.statSync(join(workspace, path)).mode & 0o777;
  const job = await makePatch(workspace, (root) => {
    writeFiles(root, { edited: "2", same: "2", "empty/deep/x": "1" });
    fs.chmodSync(join(root, "edited"), 0o755);
    fs.rmSync(join(root, "deleted"));
  });
  writeFiles(workspace, { same: "2" });
  const before = readTree(workspace);
  await applyPatch(job);
  expect(permissions("edited")).toBe(0o700);
  await undoPatch(job);
  expect([readTree(workspace), permissions("edited"), permissions("deleted")]).toEqual([
    before,
    0o600,
    0o600,
  ]);
});

test("two jobs at once both land on different lines", async () => {
  const workspace = makeRepository({ a: lines() });
  const jobs = await Promise.all(
    [1, 7].map((line) => makePatch(workspace, { a: lines({ [line]: "x" }) })),
  );
  await Promise.all(jobs.map(applyPatch));
  expect(readTree(workspace)).toEqual({ a: lines({ 1: "x", 7: "x" }) });
  await undoPatch(jobs[0]);
  expect(readTree(workspace)).toEqual({ a: lines({ 7: "x" }) });
});

test("of two jobs that conflict, one lands and the other is kept whole", async () => {
  const workspace = makeRepository({ a: lines() });
  const trees = ["x", "y"].map((name) => ({ a: lines({ 1: name }), [name]: "1" }));
  const jobs = await Promise.all(trees.map((tree) => makePatch(workspace, tree)));
  const [, lost] = await Promise.allSettled(jobs.map(applyPatch));
  expect(lost.reason).toBeInstanceOf(Refusal);
  expect([readTree(workspace), jobs.map(isApplied)]).toEqual([trees[0], [true, false]]);
  await undoPatch(jobs[0]);
  await applyPatch(jobs[1]);
  expect(readTree(workspace)).toEqual(trees[1]);
});

test("every conflict is named and nothing is changed", async () => {
  const workspace = makeRepository({
    text: lines(),
    binary: `\0${lines()}`,
    deleted: "1",
    lost: "1",
    "dir/x": "1",
  });
  const job = await makePatch(workspace, (root) => {
    for (const path of ["deleted", "dir"]) fs.rmSync(join(root, path), { recursive: true });
    writeFiles(root, {
      text: "w",
      binary: `\0${lines({ 1: "w" })}`,
      lost: "w",
      added: "w",
      "file/x": "w",
      dir: "w",
    });
    writeFiles(root, { fine: "w" });
  });
  writeFiles(workspace, {
    text: "u",
    binary: `\0${lines({ 7: "u" })}`,
    deleted: "u",
    added: "u",
    file: "",
    "dir/y": "",
  });
  fs.rmSync(join(workspace, "lost"));
  const before = readTree(workspace);
  await expect(applyPatch(job)).rejects.toMatchObject({
    code: "conflict",
    message:
      "The patch conflicts with later edits to added, binary, deleted, dir, file/x, lost, text. " +
      "Nothing was applied. Take those edits back, or run the job again.",
  });
  expect(readTree(workspace)).toEqual(before);
});

test("undo refuses to take away a later edit", async () => {
  const workspace = makeRepository({ a: "1" });
  const job = await makePatch(workspace, { a: "2", b: "1" });
  await applyPatch(job);
  writeFiles(workspace, { b: "mine" });
  await expect(undoPatch(job)).rejects.toMatchObject({ code: "conflict" });
  expect([readTree(workspace), isApplied(job)]).toEqual([{ a: "2", b: "mine" }, true]);
});

test("what the workspace has come to forbid since the job is refused", async () => {
  const workspace = makeRepository({ "lib/a": "1" });
  fs.renameSync(makeRepository({}), join(workspace, "nested"));
  const job = await makePatch(workspace, {
    "lib/a": "2",
    "nested/b.log": "1",
    "out/x": "1",
    fine: "1",
  });
  const outside = join(makeFolder(), "lib");
  fs.renameSync(join(workspace, "lib"), outside);
  fs.symlinkSync(outside, join(workspace, "lib"));
  writeFiles(workspace, { ".gitignore": "out/\n", "nested/.gitignore": "*.log\n" });
  const before = readTree(workspace);
  await expect(applyPatch(job)).rejects.toMatchObject({
    code: "forbidden_patch",
    message:
      "The patch may not be applied: lib/a lies beyond the link lib, nested/b.log is ignored, out/x is ignored. " +
      "Nothing was changed.",
  });
  expect([readTree(workspace), readTree(outside)]).toEqual([before, { a: "1" }]);
});

test("a workspace that has gone is not made again, and a job with no copy has no patch", async () => {
  const workspace = makeFolder();
  const job = await makePatch(workspace, { a: "1" });
  fs.rmSync(workspace, { recursive: true });
  await expect(applyPatch(job)).rejects.toMatchObject({ code: "workspace_missing" });
  await expect(applyPatch(makeFolder())).rejects.toMatchObject({ code: "no_patch" });
});

test("the branch is its name, or the commit on a detached HEAD", async () => {
  const workspace = makeRepository({});
  git(workspace, "switch", "-qc", "topic/é");
  expect(await currentBranch(workspace)).toBe("topic/é");
  git(workspace, "switch", "-q", "--detach");
  expect([await currentBranch(workspace), await currentBranch(makeFolder())]).toEqual([
    git(workspace, "rev-parse", "HEAD").slice(0, 12),
    undefined,
  ]);
});

test("any patch applies and undoes around edits that do not overlap it", async () => {
  const path = fc
    .array(fc.constantFrom("a", "b c", "é"), { minLength: 1, maxLength: 3 })
    .map((names) => names.join("/"));
  const content = fc.oneof(fc.constant(lines()), fc.uint8Array({ maxLength: 9 }).map(Buffer.from));
  const edit = fc.record({
    path,
    content,
    how: fc.constantFrom("write", "write", "delete", "chmod"),
  });
  const edits = fc.array(edit, { maxLength: 8 });
  const perform = (root, list) => {
    for (const { path, content, how } of list) {
      const names = path.split("/");
      // Whatever is in the way goes, so files turn into folders and back.
      for (const [old] of Object.entries(readTree(root))) {
        if (`${old}/`.startsWith(`${path}/`) || path.startsWith(`${old}/`)) removeFile(root, old);
      }
      if (how !== "delete") writeFiles(root, { [path]: content });
      if (how === "chmod") fs.chmodSync(join(root, ...names), 0o755);
    }
  };
  const property = fc.asyncProperty(
    edits,
    edits,
    edits,
    fc.nat(2),
    fc.nat(2),
    async (start, work, own, top, low) => {
      const workspace = makeFolder({ shared: lines() });
      perform(workspace, start);
      let worked = {};
      const job = await makePatch(workspace, (root) => {
        perform(root, work);
        writeFiles(root, { shared: lines({ [top]: "worker" }) });
        worked = readTree(root);
      });
      writeFiles(workspace, { shared: lines({ [6 + low]: "user" }), "user/keep": "1" });
      perform(join(workspace, "user"), own);
      const before = readTree(workspace);
      await applyPatch(job);
      const shared = lines({ [top]: "worker", [6 + low]: "user" });
      expect(readTree(workspace)).toEqual({ ...worked, ...readTree(workspace, "user"), shared });
      await undoPatch(job);
      expect(readTree(workspace)).toEqual(before);
    },
  );
  await fc.assert(property, { seed: 5, numRuns: 30 });
});

function removeFile(root, path) {
  fs.rmSync(join(root, path));
  for (
    let folder = join(root, path, "..");
    fs.readdirSync(folder).length === 0;
    folder = join(folder, "..")
  ) {
    fs.rmdirSync(folder);
  }
}
