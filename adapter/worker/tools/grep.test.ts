import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import {
  git,
  makeFolder,
  makeRepository,
  writeFiles,
} from "../../../conformance/support/folders.ts";
import { estimateTokens } from "../../digest/tokens.ts";
import { makeCopy, releaseCopy } from "../../workspace/copy.ts";
import { grepFiles } from "./grep.ts";
import { readPage } from "./read.ts";

/** Enough files for git to be asked to scan them. */
const FILLER = Object.fromEntries(Array.from({ length: 320 }, (_, n) => [`fill/${n}`, "x\n"]));
const large = (make) => (files) => make({ ...FILLER, ...files });
const namesIn = (output) => output.match(/^[^:]+/gm);

afterEach(() => vi.unstubAllEnvs());

const grep = (cwd, pattern, options) =>
  grepFiles(pattern, {
    reach: { cwd, roots: [cwd] },
    root: cwd,
    numbered: true,
    attachments: [],
    budgetTokens: 300,
    ...options,
  });

test.for([makeFolder, makeRepository, large(makeFolder), large(makeRepository)])(
  "secret, binary and outside files are never shown (%#)",
  async (make) => {
    const wide = Buffer.from("\uFEFFx\r\nneedle\r\n", "utf16le");
    const cwd = make({
      "a.ts": "x\nNeedle()",
      "b.txt": wide,
      ".env": "needle",
      "c.bin": "needle\0",
    });
    symlinkSync(join(makeFolder({ x: "needle" }), "x"), join(cwd, "far"));
    symlinkSync(makeFolder({ x: "needle" }), join(cwd, "far-folder"));
    symlinkSync(".env", join(cwd, "near"));
    symlinkSync("a.ts", join(cwd, "same"));
    execFileSync("mkfifo", [join(cwd, "pipe")]);
    expect(await grep(cwd, "needle")).toBe("a.ts:2: Needle()\nb.txt:2: needle\nsame:2: Needle()");
    await expect(grep(cwd, "needle", { path: "near" })).rejects.toMatchObject({
      code: "secret_file",
    });
  },
);

test("attachments come first, and a path narrows the search", async () => {
  const cwd = makeFolder({ "a.ts": "hit", "src/b.ts": "hit", "src/c.md": "hit" });
  const attachments = [{ name: "stdin", path: join(makeFolder({ piped: "hit" }), "piped") }];
  const names = async (path) => (await grep(cwd, "hit", { attachments, path })).match(/^[^:]+/gm);
  expect(await names()).toEqual(["stdin", "a.ts", "src/b.ts", "src/c.md"]);
  expect(await Promise.all(["stdin", "src", "**/*.md"].map(names))).toEqual([
    ["stdin"],
    ["src/b.ts", "src/c.md"],
    ["src/c.md"],
  ]);
});

test("an invalid regex is searched as text, and capitals ask for exact case", async () => {
  const cwd = makeFolder({ a: "call(x\nCall" });
  expect(await grep(cwd, "call(")).toBe(
    "a:1: call(x\n[Not a valid regex, so searched as plain text.]",
  );
  expect(await grep(cwd, "Call")).toBe("a:2: Call");
  expect(await grep(cwd, "CALL")).toBe(
    "No matches. Use the grep function with a shorter or different word.",
  );
  expect(await grep(cwd, "(?i)CALL$")).toBe("a:2: Call");
});

test("output is capped with a notice, and a long line is shown around its match", async () => {
  const cwd = makeFolder({
    a: "hit\n".repeat(5000),
    b: `${"x".repeat(9000)} pin ${"y".repeat(9000)}`,
  });
  const capped = await grep(cwd, "hit");
  expect(capped).toMatch(/\n\[Cut after \d+ matches\. Use a narrower pattern\.\]$/);
  expect(estimateTokens(capped)).toBeLessThanOrEqual(300);
  expect(await grep(cwd, "pin")).toMatch(/^b:1: …x+ pin y+…$/);
});

test("a pattern that would never finish is stopped", async () => {
  await expect(grep(makeFolder({ a: `${"a".repeat(60)}!` }), "(a+)+$")).rejects.toMatchObject({
    code: "slow_pattern",
  });
});

test("a pattern that is slow only on a secret file tells nothing of it", async () => {
  const cwd = makeFolder({ ".env": `${"a".repeat(60)}!`, b: "a" });
  expect(await grep(cwd, "(a+)+$")).toBe("b:1: a");
});

test("the whole workspace is searched, nearest first, under names that read accepts", async () => {
  const root = large(makeRepository)({ "a.ts": "hit", "p/one/b.ts": "hit", "p/two/c.ts": "hit" });
  const reach = { cwd: join(root, "p/two"), roots: [root] };
  const names = namesIn(await grep(root, "hit", { reach }));
  expect(names).toEqual(["c.ts", "../one/b.ts", "../../a.ts"]);
  const scope = { reach, root, attachments: [], budgetTokens: 100, numbered: false };
  for (const name of names) expect(await readPage(name, scope)).toBe("hit");
  for (const path of ["../one", "../one/b.ts"]) {
    expect(await grep(root, "hit", { reach, path })).toBe("../one/b.ts:1: hit");
  }
});

test("untracked files and inner repositories are searched, and ignored files are not", async () => {
  const cwd = large(makeRepository)({ "kept.log": "hit", "gone.ts": "hit", "stale.ts": "" });
  git(cwd, "update-index", "--assume-unchanged", "stale.ts");
  const library = makeRepository({ "c.ts": "hit" });
  git(cwd, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "sub");
  const ignored = { "a.log": "hit", "out/a": "hit", "node_modules/a": "hit" };
  const added = { "new.ts": "hit", "stale.ts": "hit", "inner/b.ts": "hit" };
  writeFiles(cwd, { ".gitignore": "*.log\nout/", ...ignored, ...added });
  git(join(cwd, "inner"), "init", "-q");
  rmSync(join(cwd, "gone.ts"));
  const wanted = ["inner/b.ts", "kept.log", "new.ts", "stale.ts", "sub/c.ts"];
  expect(namesIn(await grep(cwd, "hit"))).toEqual(wanted);
  const reach = { cwd: join(cwd, "out"), roots: [cwd] };
  expect(namesIn(await grep(cwd, "hit", { reach }))[0]).toBe("a");
});

test("git's scan finds what JavaScript's regexes do, and the pattern stays text", async () => {
  const line = "--open-files-in-pager École 語 item_42 call(x";
  const cwd = large(makeFolder)({ "é *.txt": line });
  const patterns = ["--open-files-in-pager", "école", "École", "語", "\\bitem_\\d+", "(?i)ITEM"];
  for (const pattern of [...patterns, "call(", "\\d\\d", "nothing|(?<=_)42"]) {
    expect(await grep(cwd, pattern)).toContain(`é *.txt:1: ${line}`);
  }
  expect(readdirSync(tmpdir())).toEqual([]);
});

test("no program of a repository's config runs", async () => {
  const cwd = large(makeRepository)({ a: "hit", ".gitattributes": "* diff=x filter=x" });
  const trace = join(makeFolder(), "ran");
  for (const key of ["diff.x.textconv", "filter.x.clean", "core.fsmonitor", "core.pager"]) {
    git(cwd, "config", key, `touch ${trace}`);
  }
  expect(await grep(cwd, "hit")).toBe("a:1: hit");
  expect(existsSync(trace)).toBe(false);
});

test("a write job's copy is searched as it is now, whatever its own config says", async () => {
  const workspace = large(makeRepository)({ "a.ts": "old", "kept.log": "hit", "d/e": "hit" });
  writeFiles(workspace, { ".gitignore": "*.log" });
  const job = makeFolder();
  const { root } = await makeCopy(workspace, job);
  writeFiles(root, { "a.ts": "hit", "new.ts": "hit", "run.log": "hit", ".git/config": "[broken" });
  rmSync(join(root, "d"), { recursive: true });
  expect(namesIn(await grep(root, "hit"))).toEqual(["a.ts", "kept.log", "new.ts"]);
  releaseCopy(job);
});

test("it works with no git on PATH", async () => {
  const cwd = large(makeRepository)({ a: "hit", ".env": "hit" });
  vi.stubEnv("PATH", makeFolder());
  expect(await grep(cwd, "hit")).toBe("a:1: hit");
});

test("it obeys the signal", async () => {
  const controller = new AbortController();
  const searching = grep(large(makeRepository)({}), "hit", { signal: controller.signal });
  controller.abort(new Error("Stopped"));
  await expect(searching).rejects.toThrow("Stopped");
});
