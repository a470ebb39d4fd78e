import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { unlessMissing } from "../../base/disk.ts";
import { FrontierError } from "../../base/errors.ts";
import type { Tool } from "../../models/turns.ts";
import { type Edit, editFile, rewriteFile } from "../editing/change.ts";
import { EDIT, editsIn } from "./edit-arguments.ts";
import { orExplain, type Workplace, writablePath } from "./workplace.ts";

/** A change to one file, whether it came as a call or in words. */
export type FileChange = { path: string } & (
  | { edits: Edit[]; replaceAll?: boolean }
  | { content: string }
);

const TEXT = { type: "string" };
/** With other words, a deletion costs the model one more turn, in which it sends it again. */
const ASKS_TO_DELETE =
  /\b(delet|remov|drop|strip|prun|trim|shorten|cut\b|get rid|only keep|keep only)/i;

/** Changes the files of a copy, for one worker. */
export class Editor {
  /** The real paths of the files that its tools have changed. */
  readonly changedByTools = new Set<string>();
  readonly #place: Workplace;
  readonly #mayDelete: boolean;
  /** A doubtful change is sent back once. If the very same comes again, it is meant. */
  readonly #sentBack = new Set<string>();

  constructor(place: Workplace, task = "") {
    this.#place = place;
    this.#mayDelete = ASKS_TO_DELETE.test(task);
  }

  /** The `edit` and `write` tools. */
  tools(): Tool[] {
    const edit: Tool = {
      ...EDIT,
      run: (args) => {
        const replaceAll = args.replaceAll === true;
        return this.#runTool("Edited", { path: `${args.path}`, edits: editsIn(args), replaceAll });
      },
    };
    const write: Tool = {
      name: "write",
      description: "Create a file, or replace all of it.",
      parameters: {
        type: "object",
        properties: { path: TEXT, content: TEXT },
        required: ["path", "content"],
      },
      run: ({ path, content }) =>
        this.#runTool("Wrote", { path: `${path}`, content: `${content}` }),
    };
    return [edit, write];
  }

  /** Makes a change whole, or throws what the model is to see. Gives the file's real path. */
  change(change: FileChange): string {
    const path = writablePath(change.path, this.#place);
    const before = unlessMissing(() => readFileSync(path));
    const identity = JSON.stringify(change);
    const insisted = this.#sentBack.has(identity);
    this.#sentBack.add(identity);
    const after = applyChange(before, change, { insisted, mayDelete: this.#mayDelete });
    this.#sentBack.delete(identity);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, after);
    return path;
  }

  #runTool(done: string, change: FileChange): Promise<string> {
    return orExplain(this.#place, async () => {
      this.changedByTools.add(this.change(change));
      return `${done} ${change.path}.`;
    });
  }
}

function applyChange(
  before: Buffer | undefined,
  change: FileChange,
  options: { insisted: boolean; mayDelete: boolean },
): Buffer {
  if ("content" in change) return rewriteFile(before, change.content, options);
  if (before) return editFile(before, change.edits, { ...options, replaceAll: change.replaceAll });
  // Several agents create a file by an edit that replaces nothing.
  const [first, second] = change.edits;
  if (first && !first.oldText && !second) return rewriteFile(before, first.newText, options);
  throw new FrontierError("file_not_found", `${change.path} does not exist. Check the name.`);
}
