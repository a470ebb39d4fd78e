// Small real projects, with their dependencies installed.
import { execFileSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  symlinkSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { makeRepository, writeFiles } from "./folders.ts";
import { need, ROOT } from "./programs.ts";

export function vitestProject() {
  const workspace = makeRepository({
    ".gitignore": "node_modules\n",
    "package.json": '{ "type": "module", "scripts": { "test": "vitest run" } }',
    "vitest.config.ts": `import { defineConfig } from "vitest/config";
      export default defineConfig({ test: { globals: true, alias: { "@": __dirname } } });`,
    "sum.js": "export const sum = (a, b) => a - b;",
    "sum.test.js": 'import { sum } from "@/sum.js"; test("adds", () => expect(sum(1, 2)).toBe(3));',
  });
  const installed = realpathSync(join(ROOT, "node_modules"));
  const copyPackage = (name) => {
    const target = join(workspace, "node_modules", name);
    if (existsSync(target) || !existsSync(join(installed, name))) return;
    mkdirSync(dirname(target), { recursive: true });
    execFileSync("cp", ["-R", join(installed, name), target]);
    const { dependencies, optionalDependencies } = JSON.parse(
      readFileSync(join(target, "package.json"), "utf8"),
    );
    Object.keys({ ...dependencies, ...optionalDependencies }).forEach(copyPackage);
  };
  copyPackage("vitest");
  link(workspace, { "node_modules/.bin/vitest": "../vitest/vitest.mjs" });
  return workspace;
}

export function pytestProject(context) {
  const python = need(context, "python");
  const workspace = makeRepository({
    ".gitignore": ".venv\n",
    "src/calc.py": "def add(a, b): return a - b\n",
    "tests/test_calc.py": "from calc import add\ndef test_add(): assert add(1, 2) == 3\n",
  });
  execFileSync(python, ["-m", "venv", "--without-pip", join(workspace, ".venv")]);
  const packages = join("lib", readdirSync(join(workspace, ".venv/lib"))[0], "site-packages");
  const names = readdirSync(join(python, "../..", packages)).filter((name) =>
    /^(_?pytest|pluggy|iniconfig|packaging|pygments|py\.py)/.test(name),
  );
  execFileSync("cp", [
    "-R",
    ...names.map((name) => join(python, "../..", packages, name)),
    join(workspace, ".venv", packages),
  ]);
  writeFiles(join(workspace, ".venv"), {
    [`${packages}/__editable__.calc.pth`]: `${workspace}/src\n`,
    "bin/pytest": `#!${workspace}/.venv/bin/python\nimport pytest\nraise SystemExit(pytest.main())\n`,
  });
  execFileSync("chmod", ["+x", join(workspace, ".venv/bin/pytest")]);
  return workspace;
}

export function npmWorkspace() {
  const workspace = makeRepository({
    ".gitignore": "node_modules\n",
    "package.json": '{ "workspaces": ["packages/*"] }',
    "packages/lib/package.json": '{ "name": "@our/lib", "version": "1.0.0" }',
    "packages/lib/index.js": 'module.exports = { value: "old" };',
    "packages/app/package.json":
      '{ "name": "app", "version": "1.0.0", "dependencies": { "@our/lib": "*" } }',
  });
  execFileSync(
    "npm",
    ["install", "--offline", "--no-audit", "--no-update-notifier", "--no-package-lock"],
    {
      cwd: workspace,
    },
  );
  writeFiles(workspace, {
    "node_modules/plugin/index.js": 'module.exports = require("@our/lib");',
    "packages/app/node_modules/nested/index.js": 'module.exports = "nested";',
  });
  return workspace;
}

export function link(folder, links) {
  for (const [path, target] of Object.entries(links)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    symlinkSync(target, join(folder, path));
  }
}
