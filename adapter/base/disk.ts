import { type Dirent, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { hasCode } from "./errors.ts";

/** A path with a leading `~` expanded, which no shell has done for a config or a model. */
export function expandHome(path: string): string {
  return path.replace(/^~(?=$|[\\/])/, homedir);
}

/** The names in a folder; none when it does not exist. */
export function listFolder(path: string): string[] {
  return unlessMissing(() => readdirSync(path)) ?? [];
}

/** The entries of a folder; none when it is gone or closed to us. */
export function listEntries(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    // What we cannot list, a worker cannot either.
    return [];
  }
}

/** Runs a file operation, giving `undefined` where the path does not exist. */
export function unlessMissing<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR", "ESRCH")) return undefined;
    throw error;
  }
}
