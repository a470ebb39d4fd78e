// Checks a snapshot of the health protocol against its lock, with nothing but Node. Snapshots carry a copy:
//   node assets/generated/check-protocol-lock.mjs
import { createHash } from "node:crypto";
import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const LOCK = "assets/protocol-lock.json";
/** The folders that hold generated files only. */
export const FOLDERS = ["assets/generated", "evals/fixtures/runtime-health"];

/** @param {string | Buffer} content */
export const sha256 = (content) => createHash("sha256").update(content).digest("hex");

/**
 * One line for each changed, missing or extra file.
 * @param {string} root
 * @param {Record<string, string>} hashes
 */
export function findDrift(root, hashes) {
  const drift = Object.entries(hashes).flatMap(([path, hash]) => {
    const file = join(root, path);
    if (!existsSync(file)) return `missing: ${path}`;
    return lstatSync(file).isFile() && sha256(readFileSync(file)) === hash
      ? []
      : `changed: ${path}`;
  });
  const present = FOLDERS.filter((folder) => existsSync(join(root, folder))).flatMap((folder) =>
    readdirSync(join(root, folder)).map((name) => `${folder}/${name}`),
  );
  return [...drift, ...present.filter((path) => !(path in hashes)).map((path) => `extra: ${path}`)];
}

if (process.argv[1] && realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) {
  const root = fileURLToPath(new URL("../..", import.meta.url));
  try {
    const files = Object.entries(JSON.parse(readFileSync(join(root, LOCK), "utf8")).files);
    const drift = findDrift(
      root,
      Object.fromEntries(files.map(([path, entry]) => [path, entry.generated_sha256])),
    );
    console.log(drift.join("\n") || "The snapshot matches its lock.");
    process.exitCode = drift.length ? 1 : 0;
  } catch (error) {
    console.error(`Cannot check ${LOCK} (${error}). Run sync:consumers again.`);
    process.exitCode = 1;
  }
}
