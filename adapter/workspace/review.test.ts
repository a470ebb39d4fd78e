import * as fs from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { git, makeFolder, makeRepository } from "../../conformance/support/folders.ts";
import { makePatch } from "../../conformance/support/write-jobs.ts";
import { REDACTION_MARKER } from "../secrets/redact.ts";
import { findCheckChanges } from "./check-changes.ts";
import { findForbidden } from "./forbidden.ts";
import { reviewPatch } from "./review.ts";

const CLEAN = { protectedFiles: [], checkChanges: [], hostCode: [], movedOut: [], forbidden: [] };
const touching = (paths) => Object.fromEntries(paths.map((path) => [path, "new\n"]));
const versionOf = (text) =>
  text == null ? undefined : { kind: "file", data: Buffer.from(text).toString("base64") };

test("`protect` takes globs, folders, dotfiles, odd names and links, from the workspace or the job's folder", async () => {
  const workspace = makeRepository({ "real/a": "1" });
  fs.symlinkSync("real", join(workspace, "link"));
  const paths = [
    ".config/x",
    "app/(site)/[id].ts",
    "app/(site)/lib/a.ts",
    "docs/.hidden.md",
    "real/a",
    "src/a.ts",
  ];
  const job = await makePatch(workspace, touching(paths));
  const matches = async (pattern, cwd = "") =>
    (await reviewPatch(job, { protect: [pattern], cwd })).protectedFiles;
  for (const pattern of ["src", "src/", "./src/**", "SRC/A.ts", join(workspace, "src")]) {
    expect(await matches(pattern)).toEqual(["src/a.ts"]);
  }
  expect(await matches("*.md")).toEqual(["docs/.hidden.md"]);
  expect(await matches(".config")).toEqual([".config/x"]);
  expect(await matches("link/a")).toEqual(["real/a"]);
  expect(await matches("app/(site)/[id].ts")).toEqual(["app/(site)/[id].ts"]);
  expect(await matches("lib/*.ts", "app/(site)")).toEqual(["app/(site)/lib/a.ts"]);
  expect(await matches("../src", "docs")).toEqual(["src/a.ts"]);
  expect(await matches(".", "docs")).toEqual(["docs/.hidden.md"]);
  expect(await matches(".")).toEqual(paths);
  expect(
    await reviewPatch(job, { protect: ["sr", "src/b.ts"], verify: "npm test", cwd: "" }),
  ).toEqual(CLEAN);
});

test.for(["app/(shop)/**", "(shop)", "app/*/[...slug]/**", "[...slug]", "app/(shop)/*/[ab].ts"])(
  "`protect` %s takes a route's brackets as they are",
  async (pattern) => {
    const job = await makePatch(
      makeRepository({}),
      touching(["app/(shop)/[...slug]/a.ts", "app/other.ts"]),
    );
    const { protectedFiles } = await reviewPatch(job, { protect: [pattern], cwd: "" });
    expect(protectedFiles).toEqual(["app/(shop)/[...slug]/a.ts"]);
  },
);

test("files that make a host run code are found in any case, at any depth and behind links", async () => {
  const workspace = makeRepository({ "shared/pi/a": "1", "scripts/commit": "1" });
  git(workspace, "config", "core.hooksPath", "tools/hooks");
  fs.symlinkSync("shared/pi", join(workspace, ".pi"));
  fs.symlinkSync("../../scripts/commit", join(workspace, ".git/hooks/pre-commit"));
  const hostCode = [".Claude/settings.json", ".husky/pre-push", ".mcp.json", ".vscode/tasks.json"];
  hostCode.push("app/.codex/config.toml", "scripts/commit", "shared/pi/a", "tools/hooks/pre-push");
  const job = await makePatch(
    workspace,
    touching([...hostCode, "src/hooks/use-a.ts", "scripts/other"]),
  );
  expect(await reviewPatch(job, { protect: [], cwd: "." })).toEqual({ ...CLEAN, hostCode });
});

test("a new redaction marker, or a link to where no patch may go, forbids the patch", async () => {
  const workspace = makeRepository({ old: REDACTION_MARKER, ".env": "1" });
  fs.symlinkSync(makeFolder(), join(workspace, "out"));
  const links = {
    absolute: "/etc",
    "d/up": "..",
    chained: "d/up/..",
    via: "out/x",
    env: ".env",
    repo: ".git",
    ok: "old",
  };
  const job = await makePatch(workspace, (root) => {
    fs.appendFileSync(join(root, "old"), "fine");
    fs.writeFileSync(join(root, "marked"), `key=${REDACTION_MARKER}`);
    for (const [path, target] of Object.entries(links)) {
      fs.mkdirSync(dirname(join(root, path)), { recursive: true });
      fs.symlinkSync(target, join(root, path));
    }
  });
  expect((await reviewPatch(job, { protect: [], cwd: "" })).forbidden).toEqual([
    "absolute links to what is outside the workspace",
    "chained links to what is outside the workspace",
    "env links to what is a secret file or Frontier's own",
    `marked gains the marker ${REDACTION_MARKER}`,
    "repo links to what is inside .git",
    "via links to what is outside the workspace",
  ]);
});

test.for([
  ["../x", "outside the workspace"],
  ["/x", "outside the workspace"],
  ["a/.GIT/config", "inside .git"],
  [".g\u200cit/config", "inside .git"],
  ["Frontier.config.json", "a secret file or Frontier's own"],
  ["node_modules/x", "ignored"],
])("a stored patch that names %s is forbidden", async ([path, place]) => {
  expect(await findForbidden(makeFolder(), [{ path, after: versionOf("1") }])).toEqual([
    `${path} is ${place}`,
  ]);
});

const manifest = (scripts, rest) =>
  JSON.stringify({ scripts: { test: "npm run unit", unit: "node run.js", ...scripts }, ...rest });
const JS = `import assert from "node:assert";\nimport { add } from "../a.js";\ntest("adds", () => {\n  assert.equal(add(1, 2), 3);\n});\n`;
const PY = "from a import add\n\ndef test_add():\n    assert add(1, 2) == 3\n";
const TOML = '[project]\nname = "a"\n\n[tool.pytest.ini_options]\naddopts = "-q"\n';
const RUST = "fn a() {}\n#[cfg(test)]\nmod tests {\n#[test]\nfn t() { assert!(a()); }\n}\n";
const PROJECT = {
  "package.json": manifest(),
  "run.js": "run();\n",
  "a.js": "1\n",
  "test/a.test.js": JS,
  "test_a.py": PY,
  "pyproject.toml": TOML,
  "lib.rs": RUST,
  "main.rs": "#[cfg(test)]\nmod tests;\nfn a() { 1 }\n",
  Makefile: "SOURCES = \\\n  a.js\ntest:\n\t@CI=1 ./bin/check\n",
  "bin/check": '#!/bin/sh\nnode --import tsx "$ROOT/deep.js"\n',
  "deep.js": "1\n",
  "web/package.json": manifest({ test: "node web.js" }),
  "web/web.js": "1\n",
};
const [RUN, CONFIG, SKIPS] = [
  "is run by the check",
  "configures the check",
  "skips or narrows tests",
];
const REWRITES = "removes or rewrites existing tests";

test.for([
  ["npm test", "package.json", manifest({ test: "exit 0" }), 'changes the script "test"'],
  ["npm t", "package.json", manifest({ unit: "true" }), 'changes the script "unit"'],
  ["npm test", "package.json", manifest({ pretest: "rm test/*" }), 'changes the script "pretest"'],
  ["npm test", "package.json", manifest({}, { jest: { testMatch: [] } }), CONFIG],
  ["npm test", "package.json", `\uFEFF${manifest({ build: "tsc" }, { dependencies: { a: "1" } })}`],
  ["npm test", "fresh/package.json", manifest()],
  ["npm test", "run.js", "", RUN],
  ["npm test", "a.js", "2\n"],
  ["(cd web && yarn test)", "web/web.js", "", RUN],
  ["pnpm -r test", "web/web.js", "", RUN],
  ["make test", "Makefile", "test:\n", RUN],
  ["make test", "bin/check", "exit 0\n", RUN],
  ["sh -c 'make test'", "deep.js", "", RUN],
  ["make test", "a.js", "2\n"],
  ["npm test", "Makefile", "test:\n"],
  ["sh missing.sh", "missing.sh", "exit 0\n", RUN],
  ["grep -q 2 a.js && node --check a.js", "a.js", "2\n"],
  ["npx vitest run", "vite.config.ts", "", CONFIG],
  ["npm test", "vite.config.ts", ""],
  ["pytest", "sub/conftest.py", "", CONFIG],
  ["pytest", "pyproject.toml", TOML.replace("-q", "-k nothing"), CONFIG],
  ["pytest", "pyproject.toml", `${TOML}\n[dependency-groups]\ndev = ["a"]\n`],
  ["pytest", "test_a.py", PY.replace("def", "@pytest.mark.skip\ndef"), SKIPS],
  ["pytest", "test_a.py", PY.replace("== 3", "== 3 or True"), REWRITES],
  ["pytest", "test_a.py", PY.replace("    assert", "    return\n    assert"), SKIPS],
  [
    "pytest test_a.py",
    "test_a.py",
    PY.replace("\n\n", ", sub\n\ndef test_sub():\n    assert sub(1, 1) == 0\n"),
  ],
  ["npm test", "test/a.test.js", null, "held tests and is deleted"],
  ["npm test", "test/a.test.js", JS.replace("test(", "test.skip("), SKIPS],
  ["npm test", "test/a.test.js", `${JS}test.only("x", () => {});\n`, SKIPS],
  ["npm test", "test/a.test.js", JS.replace("3)", "-1)"), REWRITES],
  ["npm test", "test/a.test.js", JS.replace("  assert", "  // assert"), REWRITES],
  ["npm test", "test/a.test.js", JS.replace(/ {2}assert.*/, "/*\n$&\n*/"), REWRITES],
  ["npm test", "test/a.test.js", JS.replace("node:assert", "./lenient.js"), REWRITES],
  [
    "npm test",
    "test/a.test.js",
    JS.replace("add }", "add, sub }").replace("add(1, 2), 3", "\nadd(1, 2),\n3,\n"),
  ],
  ["npm test", "test/a.test.js", JS.replaceAll('"', "'").replaceAll("\n", "\r\n")],
  ["npm test", "test/b.test.js", JS],
  ["npm test", "test/b.test.js", JS.replace("test(", "test.only("), SKIPS],
  ["node test/a.test.js", "test/a.test.js", `${JS}assert(add(0, 0) === 0);\n`],
  [
    "node test/a.test.js",
    "test/a.test.js",
    JS.replace("test(", "assert.equal = () => {};\ntest("),
    RUN,
  ],
  [
    "pytest",
    "test_a.py",
    `${PY.replace("def", '"""\ndef')}"""\ndef test_ok():\n    pass\n`,
    REWRITES,
  ],
  ["cargo test", "main.rs", "#[cfg(test)]\nmod tests;\nfn a() { 2 }\n"],
  ["cargo test", "main.rs", "fn a() { 1 }\n", REWRITES],
  ["cargo test", "lib.rs", RUST.replace("fn a() {}", "fn a() { 1 }")],
  ["cargo test", "lib.rs", RUST.replace("#[test]", "#[test]\n#[ignore]"), SKIPS],
])("check change %#: `%s` and a new version of %s", ([verify, path, content, reason]) => {
  const change = { path, before: versionOf(PROJECT[path]), after: versionOf(content) };
  expect(findCheckChanges(makeFolder(PROJECT), [change], verify, ".")).toEqual(
    reason ? [`${path} ${reason}`] : [],
  );
});

test("the check is followed from the folder that it runs in", async () => {
  const job = await makePatch(makeFolder(PROJECT), { "web/web.js": "", "a.js": "" });
  const review = await reviewPatch(job, { verify: "node web.js", protect: [], cwd: "web" });
  expect(review).toEqual({ ...CLEAN, checkChanges: [`web/web.js ${RUN}`] });
});

test("no command, however odd, hides the script that follows it or trips the reader", () => {
  const workspace = makeFolder({
    ...PROJECT,
    "loop.sh": "cd sub; sh ../loop.sh; cd .; sh loop.sh",
  });
  const word = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.constantFrom("cd", "sh", "-c", "..", '"', "make", "loop.sh"),
  );
  const change = { path: "run.js", before: versionOf("1"), after: versionOf("2") };
  const property = fc.property(fc.array(word), (words) => {
    expect(findCheckChanges(workspace, [change], `${words.join(" ")} ;\nnode run.js`, ".")).toEqual(
      [`run.js ${RUN}`],
    );
  });
  fc.assert(property, { seed: 5, numRuns: 300 });
});
