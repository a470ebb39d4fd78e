import { spawnSync } from "node:child_process";
import { lstatSync, readdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { unlessMissing } from "../base/disk.ts";

/** Removes whatever a worker left at a path. */
export async function removeTree(path: string): Promise<void> {
  const target = toRawPath(path);
  try {
    await rm(target, { recursive: true, force: true });
  } catch {
    // Some tools, such as Go, leave folders that nobody may write to.
    if (lstatSync(target).isDirectory()) spawnSync("chmod", ["-R", "u+rwX", path]);
    await rm(target, { recursive: true, force: true, maxRetries: 3 });
  }
}

/**
 * A name that is not UTF-8 was decoded with replacement characters, and can only be reached by its
 * bytes.
 */
function toRawPath(path: string): string | Buffer {
  if (!path.includes("\uFFFD")) return path;
  const folder = dirname(path);
  const names = unlessMissing(() => readdirSync(folder, "buffer")) ?? [];
  const rawName = names.find((name) => name.toString() === basename(path));
  return rawName ? Buffer.concat([Buffer.from(`${folder}/`), rawName]) : path;
}
