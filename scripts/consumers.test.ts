import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { makeFolder, writeFiles } from "../conformance/support/folders.ts";
import { ROOT } from "../conformance/support/programs.ts";
import { LOCK, sha256 } from "./protocol-lock.mjs";

const HEALTHY = "evals/fixtures/runtime-health/healthy.json";
const makeConsumer = () => makeFolder({ ".codex-plugin/plugin.json": "{}" });

function run(cwd, program, ...args) {
  const { status, stdout, stderr } = spawnSync(program, args, { cwd, encoding: "utf8" });
  return { status, output: (stdout + stderr).trim() };
}
const npm = (action, cwd) =>
  run(cwd, "npm", "--prefix", ROOT, "run", "-s", `${action}:consumers`, "--", ".");
const checkAlone = (cwd) => run(cwd, process.execPath, "assets/generated/check-protocol-lock.mjs");

test("a snapshot works alone, and both checks report changed, missing and extra files", () => {
  const root = makeConsumer();
  expect(npm("sync", root)).toEqual({ status: 0, output: `The snapshot in ${root} is current.` });
  expect(npm("check", root).status).toBe(0);
  expect(checkAlone(root)).toEqual({ status: 0, output: "The snapshot matches its lock." });
  const program = `import { reduceHealth } from "./assets/generated/runtime-health.mjs";
    import { readFileSync } from "node:fs";
    console.log(reduceHealth(JSON.parse(readFileSync("${HEALTHY}"))).status);`;
  expect(
    `${execFileSync(process.execPath, ["--input-type=module", "-e", program], { cwd: root })}`,
  ).toBe("pass\n");
  const paths = Object.keys(JSON.parse(readFileSync(join(root, LOCK), "utf8")).files);
  expect(paths).toEqual(paths.toSorted());

  writeFiles(root, {
    "assets/generated/runtime-health.mjs": "",
    "assets/generated/old.mjs": "",
    "assets/logo.svg": "",
  });
  rmSync(join(root, HEALTHY));
  const output = `changed: assets/generated/runtime-health.mjs\nmissing: ${HEALTHY}\nextra: assets/generated/old.mjs`;
  expect(npm("check", root)).toEqual({ status: 1, output });
  expect(checkAlone(root)).toEqual({ status: 1, output });
  expect(npm("sync", root)).toEqual({ status: 1, output: "extra: assets/generated/old.mjs" });
});

test("an edit that the lock was rewritten to cover is found from the source tree", () => {
  const root = makeConsumer();
  npm("sync", root);
  const lock = JSON.parse(readFileSync(join(root, LOCK), "utf8"));
  lock.files[HEALTHY].generated_sha256 = sha256("{}");
  writeFiles(root, { [HEALTHY]: "{}", [LOCK]: JSON.stringify(lock) });
  expect(npm("check", root)).toEqual({
    status: 1,
    output: `changed: ${HEALTHY}\nchanged: ${LOCK}`,
  });
  writeFiles(root, { [LOCK]: "{" });
  expect(checkAlone(root)).toEqual({
    status: 1,
    output: expect.stringContaining(`Cannot check ${LOCK}`),
  });
});

test("nothing is written to a folder that is no plugin, or through a link", () => {
  const [plain, root] = [makeFolder(), makeConsumer()];
  expect(npm("sync", plain)).toEqual({
    status: 1,
    output: `${plain} has no .codex-plugin/plugin.json. Name the root of a plugin.`,
  });
  symlinkSync(plain, join(root, "assets"));
  expect(npm("sync", root)).toEqual({
    status: 1,
    output: `${root}/assets is a symbolic link. Make it a folder, then retry.`,
  });
  expect(readdirSync(plain)).toEqual([]);
});
