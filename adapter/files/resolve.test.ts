import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { git, makeFolder, makeRepository, writeFiles } from "../../conformance/support/folders.ts";
import { statePath } from "../state/files.ts";
import { listFiles } from "./list.ts";
import { resolveAttachments } from "./resolve.ts";

const FILES = {
  ".gitignore": "build/\n*.log\n",
  "src/a.ts": "1\n2\n3\n",
  "src/b.ts": "b",
  "src/.env": "A=1",
  "src/logo.png": Buffer.from([137, 80, 0, 1]),
  "src/run.log": "x",
  "app/[id]/page.ts": "p",
  "app/i/page.ts": "q",
  "odd:1": "o",
  "build/out.js": "o",
  "node_modules/x/index.js": "x",
};
const attach = (cwd, ...specs) => resolveAttachments(specs, { cwd, roots: [cwd] });
const names = async (cwd, ...specs) =>
  (await attach(cwd, ...specs)).attachments.map(({ name }) => name);

test("paths and ranges are attached once each, and a range stops at the end of its file", async () => {
  const cwd = makeFolder(FILES);
  const file = { name: "src/a.ts", path: join(cwd, "src/a.ts") };
  expect(await attach(cwd, "./src/a.ts", file.path, "src/a.ts:2", "src/a.ts:2-80")).toEqual({
    attachments: [file, { ...file, from: 2, to: 2 }, { ...file, from: 2, to: 3 }],
    notes: [],
  });
});

test("a real name wins over a glob or a range", async () => {
  const cwd = makeFolder(FILES);
  for (const spec of ["app/[id]/page.ts", "app/[id]", "app/[id]/*.ts"]) {
    expect(await names(cwd, spec)).toEqual(["app/[id]/page.ts"]);
  }
  expect(await names(cwd, "odd:1")).toEqual(["odd:1"]);
});

test("a folder or a glob passes over ignored, secret, binary and outside files, and says so", async () => {
  const cwd = makeRepository(FILES);
  symlinkSync(join(makeFolder({ x: "x" }), "x"), join(cwd, "src/far.ts"));
  symlinkSync("../app/i/page.ts", join(cwd, "src/near.ts"));
  expect(await names(cwd, "src")).toEqual(["src/a.ts", "src/b.ts", "src/near.ts"]);
  expect((await attach(cwd, "src/*")).notes).toEqual([
    "src/*: passed over 1 ignored (src/run.log), 1 secret (src/.env), 1 outside (src/far.ts), 1 binary (src/logo.png).",
  ]);
});

test("ignored files are attached when they are all that was asked for", async () => {
  const cwd = makeRepository(FILES);
  expect(await names(cwd, "build", "src/*.log")).toEqual(["build/out.js", "src/run.log"]);
});

test("a dependency folder is entered only by name, also where git does not ignore it", async () => {
  const cwd = makeRepository({ "a.js": "a" });
  writeFiles(cwd, { "node_modules/x/index.js": "x" });
  expect(await names(cwd, "**/*.js")).toEqual(["a.js"]);
  expect(await names(cwd, "node_modules/x")).toEqual(["node_modules/x/index.js"]);
});

test("a folder includes the files of a repository inside it", async () => {
  const cwd = makeRepository({ "lib/a.ts": "a" });
  writeFiles(cwd, { "lib/inner/b.ts": "b" });
  git(join(cwd, "lib/inner"), "init", "-q");
  expect(await names(cwd, "lib")).toEqual(["lib/a.ts", "lib/inner/b.ts"]);
  expect(await listFiles(cwd)).toEqual(["lib/a.ts", "lib/inner/b.ts"]);
});

test.for([
  ["src/.env", "secret_file"],
  ["src/logo.png", "binary_file"],
  ["../*", "path_outside"],
  ["src/c.ts", "file_not_found"],
  ["src/*.py", "file_not_found"],
  ["src/*.png", "file_not_found"],
  ["src:1-2", "file_not_found"],
  ["src/a.ts:4-9", "bad_range"],
  ["src/a.ts:3-2", "bad_range"],
  ["src/a.ts:0", "bad_range"],
  [" ", "bad_path"],
])("%j is an error: %s", async ([spec, code]) => {
  await expect(attach(makeFolder(FILES), spec)).rejects.toMatchObject({ code });
});

test("a cut answer may be attached, and nothing else of its job", async () => {
  writeFiles(statePath("jobs/j1"), { "answer.md": "a\nb", "job.json": "{}" });
  const [cwd, answer] = [makeFolder(), statePath("jobs/j1/answer.md")];
  expect(await names(cwd, `${answer}:2`)).toEqual([answer]);
  await expect(attach(cwd, statePath("jobs/j1/job.json"))).rejects.toMatchObject({
    code: "secret_file",
  });
});

test("files are listed by git, or else by a walk that skips dependencies", async () => {
  const files = {
    ".gitignore": "*.log\nnode_modules\n",
    "a.ts": "",
    "b.log": "",
    "node_modules/x.js": "",
  };
  expect(await listFiles(makeRepository(files))).toEqual([".gitignore", "a.ts"]);
  expect(await listFiles(makeFolder(files))).toEqual([".gitignore", "a.ts", "b.log"]);
});
