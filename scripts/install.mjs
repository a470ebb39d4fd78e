// Installs the dependencies when they are missing or stale, so that `npm start` and `npm test` work
// on a fresh clone.
import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";

/** @param {string} path */
const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (
  !changedAt("node_modules/vitest") ||
  changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")
) {
  const args = [
    `${process.env.npm_execpath}`,
    "ci",
    "--include=dev",
    "--ignore-scripts",
    "--no-audit",
    "--no-fund",
  ];
  execFileSync(process.execPath, args, { stdio: ["ignore", 2, 2] });
}
