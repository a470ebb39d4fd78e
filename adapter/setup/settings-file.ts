import { isUtf8 } from "node:buffer";
import { accessSync, constants, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { applyEdits, format, type JSONPath, modify, type ParseError, parse } from "jsonc-parser";
import writeFileAtomic from "write-file-atomic";
import { unlessMissing } from "../base/disk.ts";
import { FrontierError } from "../base/errors.ts";
import { backUp } from "../hosts/settings.ts";
import { makePrivateFolder, writePrivate } from "../state/files.ts";
import { type Finding, failWith, note } from "./finding.ts";

/** A file of the user's. `text` has no byte-order mark, and is empty where there is no file. */
export interface SettingsFile {
  path: string;
  bytes: Buffer | undefined;
  text: string;
}

export interface Edit {
  file: SettingsFile;
  text: string;
  isKey?: boolean;
}

/** What one program's files should become, what that would do, and how things stand after it. */
export interface Change {
  edits: Edit[];
  offer: string;
  after: Finding;
}

/** Makes a change, or only offers it. Every file is read and checked before any is written. */
export function settle(plan: () => Change, apply: boolean): Finding {
  try {
    const { edits, offer, after } = plan();
    const due = edits.filter(({ file, text }) => text !== file.text);
    if (due.length === 0) return after;
    if (!apply) {
      return note(
        `setup can ${offer}`,
        "Run `frontier setup --apply` to update your own pi and Codex.",
      );
    }
    for (const { file } of due) {
      if (file.bytes) accessSync(file.path, constants.W_OK);
    }
    for (const { file, text, isKey } of due) {
      if (isKey) writePrivate(file.path, text);
      else saveSettings(file, text);
    }
    const written = due.map(({ file }) => file.path).join(", ");
    return { ...after, summary: `${after.summary}; wrote ${written}` };
  } catch (error) {
    // Frontier's own workers use none of these files.
    return { ...failWith(error), status: apply ? "fail" : "note" };
  }
}

/** Reads a file that is to be edited. pi and Codex read only UTF-8. */
export function readSettings(path: string): SettingsFile {
  const bytes = unlessMissing(() => readFileSync(path));
  if (bytes && !isUtf8(bytes)) throw leftAlone(path, "it is not UTF-8. Save it as UTF-8");
  return { path, bytes, text: new TextDecoder().decode(bytes) };
}

/** Writes after a private backup, through any link, keeping the file's mode and byte-order mark. */
export function saveSettings({ path, bytes }: SettingsFile, text: string): void {
  makePrivateFolder(dirname(path));
  if (!bytes) {
    writeFileSync(path, text, { mode: 0o600 });
    return;
  }
  backUp(path, bytes);
  const mark = bytes.toString().startsWith("\ufeff") ? "\ufeff" : "";
  writeFileAtomic.sync(path, mark + text);
}

/** The error for a file that is not safe to edit. */
export function leftAlone(path: string, reason: string): FrontierError {
  return new FrontierError(
    "left_alone",
    `${path} was left alone: ${reason}, then run \`frontier setup --apply\`.`,
  );
}

/** Parses JSON with comments. An empty file is an empty object. */
export function readJsonc<T>({ path, text }: SettingsFile): { text: string; value: T } {
  const errors: ParseError[] = [];
  const value = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  if (errors[0]) {
    const line = text.slice(0, errors[0].offset).split("\n").length;
    throw leftAlone(path, `line ${line} is not valid JSON. Fix it`);
  }
  if (value !== undefined) return { text, value };
  // Whatever the file holds is a comment, and stays above the new object.
  return { text: text ? `${text}\n{}\n` : "{}\n", value: {} as T };
}

/**
 * Sets one value, indented like the file. Only the new text is formatted, where `modify` would redo
 * whole lines.
 */
export function setJsonc(text: string, path: JSONPath, value: unknown): string {
  const [edit = { offset: 0, length: 0, content: "" }] = modify(text, path, value, {});
  const edited = applyEdits(text, [edit]);
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  // The range takes in the brackets of a container that was empty.
  const wasEmpty = /^(\{\}|\[\])/.test(text.slice(edit.offset - 1));
  const margin = wasEmpty ? 1 : 0;
  const range = { offset: edit.offset - margin, length: edit.content.length + 2 * margin };
  const style = { insertSpaces: indent[0] === " ", tabSize: indent.length };
  return applyEdits(edited, format(edited, range, style));
}
