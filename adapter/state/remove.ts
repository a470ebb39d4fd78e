import { spawnSync } from "node:child_process";
import { lstatSync, readdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { unlessMissing } from "../base/disk.ts";

/** Removes whatever a worker left at a path. */
export async function removeTree(path: string): Promise<void> {
  // A name that is not UTF-8 can only be reached by its bytes.
  const names = path.includes("\uFFFD")
    ? unlessMissing(() => readdirSync(dirname(path), "buffer"))
    : undefined;
  const bytes = names?.find((name) => name.toString() === basename(path));
  const target = bytes ? Buffer.concat([Buffer.from(`${dirname(path)}/`), bytes]) : path;
  await rm(target, { recursive: true, force: true }).catch(() => {
    // Some tools, such as Go, leave folders that nobody may write to.
    if (lstatSync(target).isDirectory()) spawnSync("chmod", ["-R", "u+rwX", path]);
    return rm(target, { recursive: true, force: true, maxRetries: 3 });
  });
}
