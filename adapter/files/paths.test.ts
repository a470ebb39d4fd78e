import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { makeFolder, writeFiles } from "../../conformance/support/folders.ts";
import { statePath } from "../state/files.ts";
import { resolvePath, unroot } from "./paths.ts";

function setUp(files = {}) {
  const [cwd, outside] = [
    makeFolder({ "src/deep/er/a.ts": "a", ...files }),
    makeFolder({ "b.txt": "b" }),
  ];
  const outcome = (path, roots = [cwd]) => {
    try {
      return resolvePath(path, { cwd, roots });
    } catch (error) {
      return error.code;
    }
  };
  return { cwd, outside, outcome, link: (target, name) => symlinkSync(target, join(cwd, name)) };
}

test("a path resolves to its real place, whether or not it exists yet", () => {
  const { cwd, outcome, link } = setUp();
  link("src/deep", "short");
  expect(outcome("short/er/a.ts")).toBe(join(cwd, "src/deep/er/a.ts"));
  expect(outcome("short/new/b.ts")).toBe(join(cwd, "src/deep/new/b.ts"));
  expect(outcome("src/../c.ts")).toBe(join(cwd, "c.ts"));
});

test("no spelling or link leads out of reach", () => {
  const { cwd, outside, outcome, link } = setUp();
  link(outside, "out");
  link(join(outside, "new.txt"), "dangling");
  link("dangling", "chain");
  link("src/deep/er", "in");
  const paths = [
    "../x",
    `${cwd}-next/x`,
    "~/x",
    "out/b.txt",
    "out/new/x",
    "dangling",
    "chain",
    "out/../x",
    "in/../../x",
  ];
  for (const path of [...paths, "gone/../out/b.txt"])
    expect([path, outcome(path)]).toEqual([path, "path_outside"]);
  expect(() => resolvePath("chain", { cwd, roots: [cwd] })).toThrow(
    `chain leads to ${outside}/new.txt, which is outside the workspace. Use a path inside ${cwd}.`,
  );
});

test("a root may be a single file", () => {
  const { outside, outcome } = setUp();
  const file = join(outside, "b.txt");
  expect(outcome(file, [file])).toBe(file);
  expect(outcome(`${file}.old`, [file])).toBe("path_outside");
});

test("a secret file is refused from anywhere, under any name", () => {
  const { cwd, outcome, link } = setUp({
    ".env": "A=1",
    ".env.example": "A=",
    ".git/config": "",
    ".yarnrc.yml": "npmAuthToken: x",
    "pip.conf": "timeout = 60",
    "keyed/frontier.config.json": Buffer.from('\uFEFF{ "apiKey": { "value": "x" } }', "utf16le"),
    "frontier.config.json": '{ "apiKey": { "env": "LOCAL_KEY" } }',
  });
  writeFiles(homedir(), { ".config/gh/hosts.yml": "", ".frontier/config.json": "{}" });
  link(".env", "notes.txt");
  link("src/deep/er/a.ts", "id_rsa");
  execFileSync("mkfifo", [join(cwd, "pipe")]);
  const secrets = [
    ".env",
    "notes.txt",
    "id_rsa",
    ".git/config",
    "keyed/frontier.config.json",
    "pipe",
    "/dev/null",
  ];
  for (const path of [
    ...secrets,
    ".yarnrc.yml",
    "~/.config/gh/hosts.yml",
    "~/.frontier/config.json",
    "/proc/version",
  ]) {
    expect([path, outcome(path, "anywhere")]).toEqual([path, "secret_file"]);
  }
  for (const path of [".env.example", "pip.conf", "frontier.config.json"])
    expect(outcome(path)).toBe(join(cwd, path));
  expect(() => resolvePath(".env", { cwd, roots: [cwd] })).toThrow(
    ".env is refused: its name marks it as secret. Carry on without it.",
  );
});

test("of the state folder, only a root inside it is open", () => {
  const { outcome } = setUp();
  const copy = statePath("jobs/1/copy");
  expect(outcome(join(copy, "a.ts"), [copy])).toBe(join(copy, "a.ts"));
  expect(outcome(statePath("jobs/1/answer.md"), [copy, homedir(), statePath()])).toBe(
    "secret_file",
  );
});

test("a malformed path or a loop of links is a clear error", () => {
  const { outcome, link } = setUp();
  link("loop", "loop");
  link("gone/../knot", "knot");
  for (const path of ["loop", "knot", "a\0b", "x".repeat(5000)])
    expect(outcome(path)).toBe("bad_path");
});

test.for([
  ["HOME", ".frontier/jobs/1/copy"],
  ["FRONTIER_HOME", "jobs/1/copy"],
])("a copy is open where %s is a link", ([variable, place]) => {
  const real = makeFolder({ [`${place}/a.ts`]: "" });
  const link = join(makeFolder(), "link");
  symlinkSync(real, link);
  vi.stubEnv(variable, link);
  onTestFinished(() => vi.unstubAllEnvs());
  const copy = statePath("jobs/1/copy");
  const reach = { cwd: copy, roots: [copy] };
  expect(resolvePath("a.ts", reach)).toBe(join(real, place, "a.ts"));
  expect(() => resolvePath("../job.json", reach)).toThrow("Frontier's own state");
});

test("a link in the place of a single file opens nothing new", () => {
  const { cwd, outside, outcome, link } = setUp();
  link(join(outside, "b.txt"), "swapped");
  expect(outcome("swapped", [join(cwd, "swapped")])).toBe("path_outside");
});

test("a path from the root means the project's file, where only the project has it", () => {
  const cwd = makeFolder({ "only-here.js": "" });
  expect(unroot("/only-here.js:1-2", cwd)).toBe("./only-here.js:1-2");
  for (const path of ["only-here.js", "/nowhere.js", cwd]) expect(unroot(path, cwd)).toBe(path);
});
