import { realpathSync } from "node:fs";
import { relative, resolve } from "node:path";
import { unlessMissing } from "../base/disk.ts";
import { FrontierError, hasCode, Refusal } from "../base/errors.ts";
import { isInside } from "../base/root.ts";
import { statePath } from "../state/files.ts";
import { expand } from "./list.ts";
import { absolutePath, kindOf, makeResolver, nameOf, type Reach } from "./paths.ts";
import { pause, readLines, refuseBinary } from "./text.ts";

/** A file, or lines `from` to `to` of it. `name` is what the model sees, and `path` is where it really is. */
export interface Attachment {
  name: string;
  path: string;
  from?: number;
  to?: number;
}

const MAX_FILES = 5000;

/** Turns paths, folders, globs and `path:10-80` into files. `notes` says what a folder or a glob passed over. */
export async function resolveAttachments(
  specs: string[],
  reach: Reach,
): Promise<{ attachments: Attachment[]; notes: string[] }> {
  const found = new Map<string, Attachment>();
  const notes: string[] = [];
  for (const spec of specs) {
    if (!spec.trim())
      throw new FrontierError(
        "bad_path",
        "A file name is empty. Give a path, a glob or path:10-80.",
      );
    const { path, ...range } = splitRange(spec, reach.cwd);
    const given = absolutePath(path, reach.cwd);
    const files =
      kindOf(given) === "file" || range.from
        ? [await attachRange(attachFile(path, allowAnswer(given, reach)), range)]
        : await attachMany(path, reach, notes);
    for (const file of files) found.set(`${file.path}:${file.from}-${file.to}`, file);
  }
  return { attachments: [...found.values()], notes };
}

/** Takes `:FROM` or `:FROM-TO` off a path, unless a file has that very name. */
export function splitRange(
  spec: string,
  cwd: string,
): { path: string; from?: number; to?: number } {
  const [, path, from, to] = /^(.+):(\d+)(?:-(\d+))?$/.exec(spec) ?? [];
  if (!path || kindOf(absolutePath(spec, cwd))) return { path: spec };
  if (Number(from) < 1 || Number(to) < Number(from)) {
    throw new FrontierError(
      "bad_range",
      `${spec} is not a range. Lines count up from 1, as in ${path}:10-80.`,
    );
  }
  return { path, from: Number(from), ...(to && { to: Number(to) }) };
}

/** One text file that is within reach. */
export function attachFile(
  given: string,
  reach: Reach,
  resolveOne = makeResolver(reach),
): Attachment {
  const path = resolveOne(given);
  if (kindOf(path) !== "file") {
    throw new FrontierError(
      "file_not_found",
      `${given} is not a file. Paths start at ${reach.cwd}; check the name.`,
    );
  }
  refuseBinary({ name: given, path });
  const typed = resolve(absolutePath(given, reach.cwd));
  return {
    name: nameOf(isInside(reach.cwd, typed) && !given.includes("..") ? typed : path, reach.cwd),
    path,
  };
}

/** The text files within reach among `paths`. `onPass` hears of the others: secret, binary, outside or unreadable. */
export async function* attachEach(
  paths: string[],
  reach: Reach,
  onPass?: (kind: string, path: string) => void,
): AsyncGenerator<Attachment> {
  const resolveOne = makeResolver(reach);
  for (const path of paths) {
    await pause();
    try {
      yield attachFile(path, reach, resolveOne);
    } catch (error) {
      if (!(error instanceof FrontierError) && !hasCode(error, "EACCES")) throw error;
      onPass?.(
        error instanceof Refusal ? error.code.replace(/_file|path_/, "") : "unreadable",
        path,
      );
    }
  }
}

async function attachRange(
  file: Attachment,
  { from, to = from }: { from?: number; to?: number },
): Promise<Attachment> {
  if (!from || !to) return file;
  let count = 0;
  for await (const lines of readLines({ ...file, to })) count += lines.length;
  if (from <= count) return { ...file, from, to: count };
  const problem = `${file.name} ends at line ${count}, before line ${from}`;
  throw new FrontierError("bad_range", `${problem}. Name an earlier line.`);
}

/** The whole text of a cut answer is the one file of Frontier's state that may be attached. */
function allowAnswer(given: string, reach: Reach): Reach {
  const jobs = unlessMissing(() => realpathSync.native(statePath("jobs")));
  const real = unlessMissing(() => realpathSync.native(given));
  const isAnswer = jobs && real && /^\w[\w-]*[\\/]answer\.md$/.test(relative(jobs, real));
  return isAnswer ? { ...reach, roots: [real] } : reach;
}

async function attachMany(spec: string, reach: Reach, notes: string[]): Promise<Attachment[]> {
  const { kept, ignored } = await expand(spec, reach);
  if (kept.length > MAX_FILES) {
    const problem = `${spec} matches ${kept.length} files, over the limit of ${MAX_FILES}`;
    throw new FrontierError(
      "input_too_large",
      `${problem}. Narrow it, or attach nothing and let the worker search.`,
    );
  }
  const files: Attachment[] = [];
  const passed = new Map(ignored.length ? [["ignored", ignored]] : []);
  const onPass = (kind: string, path: string) =>
    passed.set(kind, [...(passed.get(kind) ?? []), path]);
  for await (const file of attachEach(kept, reach, onPass)) files.push(file);
  const summary = [...passed].map(([kind, paths]) => {
    const names = paths.slice(0, 3).map((path) => nameOf(path, reach.cwd));
    return `${paths.length} ${kind} (${names.join(", ")}${paths.length > 3 ? ", …" : ""})`;
  });
  const note = summary.length ? `${spec}: passed over ${summary.join(", ")}.` : "";
  if (!files.length) {
    throw new FrontierError(
      "file_not_found",
      `No text file matches ${spec} from ${reach.cwd}. ${note || "Check the name."}`,
    );
  }
  if (note) notes.push(note);
  return files;
}
