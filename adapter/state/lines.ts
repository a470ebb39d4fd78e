import { closeSync, fstatSync, openSync, readSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { FrontierError } from "../base/errors.ts";
import { parseObject } from "../base/json.ts";
import { FORMAT, makePrivateFolder } from "./files.ts";

const LINE_FEED = 10;

/**
 * Appends one record to a private JSON Lines file, in one write, so that many processes can share
 * the file.
 */
export function appendLine(path: string, record: object): void {
  makePrivateFolder(dirname(path));
  const file = openSync(path, "a+", 0o600);
  try {
    const last = Buffer.of(LINE_FEED);
    const { size } = fstatSync(file);
    if (size > 0) readSync(file, last, 0, 1, size - 1);
    // A torn line, left by a crash or a full disk, must not swallow this one.
    const separator = last[0] === LINE_FEED ? "" : "\n";
    const line = JSON.stringify({ v: FORMAT, ...record });
    writeFileSync(file, `${separator}${line}\n`);
  } finally {
    closeSync(file);
  }
}

/**
 * Gives a function that returns the records appended since its last call. It passes over torn
 * lines.
 */
export function followLines<T>(path: string): () => T[] {
  let offset = 0;
  return () => {
    const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
    // The file was deleted, and perhaps begun again.
    if (size < offset) offset = 0;
    if (size === offset) return [];
    const bytes = Buffer.allocUnsafe(size - offset);
    const file = openSync(path, "r");
    const read = readSync(file, bytes, 0, bytes.length, offset);
    closeSync(file);
    // A last line with no line feed is still being written, so it waits for the next call.
    const wholeBytes = bytes.subarray(0, read).lastIndexOf(LINE_FEED) + 1;
    const lines = bytes.toString("utf8", 0, wholeBytes).split("\n").filter(Boolean);
    const records = lines.flatMap((line) => parseObject<T & { v: number }>(line) ?? []);
    if (records.some((record) => record.v > FORMAT)) {
      throw new FrontierError(
        "state_too_new",
        `${path} has a format newer than ${FORMAT}. Upgrade Frontier.`,
      );
    }
    offset += wholeBytes;
    return records.filter((record) => record.v === FORMAT);
  };
}
