import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expandHome, unlessMissing } from "../base/disk.ts";
import { FrontierError } from "../base/errors.ts";

/** The format version that every stored record carries as `v`. */
export const FORMAT = 1;

/** A path inside the folder that holds all of Frontier's state. */
export function statePath(...parts: string[]): string {
  return join(resolve(expandHome(process.env.FRONTIER_HOME || "~/.frontier")), ...parts);
}

/** Creates a folder and its parents, private to the user, and returns it. */
export function makePrivateFolder(path: string): string {
  mkdirSync(path, { recursive: true, mode: 0o700 });
  return path;
}

/** Replaces a private file in one step: a reader, or a kill, finds the old content or the new. */
export function writePrivate(path: string, content: string | Buffer): void {
  makePrivateFolder(dirname(path));
  // Not write-file-atomic: around every write it hooks and unhooks all of the host's signals, which
  // is slow.
  const draft = `${path}.${process.pid}`;
  writeFileSync(draft, content, { mode: 0o600 });
  renameSync(draft, path);
}

/** Stores a record with its format version. */
export function writeRecord(path: string, record: object): void {
  writePrivate(path, `${JSON.stringify({ v: FORMAT, ...record })}\n`);
}

/** Reads what `writeRecord` stored, or `undefined` when there is no such file. */
export function readRecord<T>(path: string): T | undefined {
  const text = unlessMissing(() => readFileSync(path, "utf8"));
  if (text === undefined) return undefined;
  let record: T & { v: number };
  try {
    record = JSON.parse(text);
  } catch (cause) {
    throw new FrontierError("state_damaged", `${path} is damaged. Move it away, then retry.`, {
      cause,
    });
  }
  if (record?.v !== FORMAT) {
    throw new FrontierError(
      "state_too_new",
      `${path} has format ${record?.v}, not ${FORMAT}. Upgrade Frontier.`,
    );
  }
  return record;
}
