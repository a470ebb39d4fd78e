import { readFileSync, statSync } from "node:fs";
import { decodeText } from "../base/decode.ts";
import { FrontierError } from "../base/errors.ts";
import { parseStrictJson } from "../protocol/strict-json.ts";

const MAX_DOCUMENT_BYTES = 2 ** 28;

/**
 * Reads a file that may come from a stranger, so never a pipe or a device. `name` says what it
 * should be.
 */
export function readDocument(path: string, name: string): Buffer {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats?.isFile() && stats.size <= MAX_DOCUMENT_BYTES) return readFileSync(path);
  const fault = stats ? "is not a regular file of at most 256 MiB" : "does not exist";
  throw new FrontierError("bad_document", `The ${name} ${path} ${fault}. Check the path.`);
}

/** Reads such a file as JSON in which no key repeats. */
export function readJsonDocument(path: string, name: string): unknown {
  const text = decodeText(readDocument(path, name));
  try {
    return parseStrictJson(text);
  } catch (cause) {
    const reason = (cause as Error).message;
    const message = `The ${name} ${path} cannot be read: ${reason}. Get an unedited copy.`;
    throw new FrontierError("bad_document", message, { cause });
  }
}

/** JSON as a file holds it: indented, with a final line feed. */
export function prettyJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}
