import type { ToolDefinition } from "../../models/messages.ts";
import { type Arguments, explainMissing, repairArguments } from "../arguments.ts";
import type { Edit } from "../editing/change.ts";

const TEXT = { type: "string" };

/** The built-in `edit`, as a model is offered it. Small models do best with a flat schema. */
export const EDIT: ToolDefinition = {
  name: "edit",
  description: "Replace a unique piece of text in a file.",
  parameters: {
    type: "object",
    properties: { path: TEXT, oldText: TEXT, newText: TEXT },
    required: ["path", "oldText", "newText"],
  },
};

/** Every way in which agents take an edit: one replacement, or a list of them. */
const ANY_EDIT: ToolDefinition["parameters"] = {
  type: "object",
  properties: {
    ...EDIT.parameters.properties,
    edits: { type: "array" },
    replaceAll: { type: "boolean" },
  },
};

/** Reads an edit in any agent's form, and gives it in the form of `tool`, which may be pi's. */
export function repairEditArguments(
  given: unknown,
  tool: ToolDefinition,
): { args: Arguments; objection?: string | undefined } {
  const args = repairArguments(given, ANY_EDIT);
  const listed = Array.isArray(args.edits) && args.edits.length > 0 ? args.edits : [args];
  const items = listed.map((item) => repairArguments(item, ANY_EDIT));
  const path = args.path ?? items[0]?.path;
  const objection = items.map((item) => explainMissing(EDIT, { ...item, path })).find(Boolean);
  if (objection) return { args, objection };
  if (items.some((item) => (item.path ?? path) !== path)) {
    return { args, objection: "One edit call changes one file. Make a call for each." };
  }
  const edits = items.map(({ oldText, newText }) => ({ oldText, newText }));
  const replaceAll = args.replaceAll === true || undefined;
  const isFlat = edits.length === 1 && !tool.parameters.properties.edits;
  return { args: isFlat ? { path, ...edits[0], replaceAll } : { path, edits, replaceAll } };
}

/** The replacements in arguments that have been repaired. */
export function editsIn(args: Arguments): Edit[] {
  const items = Array.isArray(args.edits) ? args.edits : [args];
  return items.map(({ oldText, newText }) => ({ oldText: `${oldText}`, newText: `${newText}` }));
}
