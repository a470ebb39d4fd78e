import { expect, test } from "vitest";
import { repairCall } from "./calls.ts";
import { EDIT } from "./tools/edit-arguments.ts";

const tool = (name, key) => ({
  name,
  description: "",
  parameters: { type: "object", properties: { [key]: { type: "string" } }, required: [key] },
});
const TOOLS = [tool("read", "path"), tool("run", "command"), tool("webFetch", "url"), EDIT];
const repair = (name, text) => repairCall({ name, arguments: text }, TOOLS);

test.for([
  ["read<|channel|>commentary", "read"],
  ["functions.read:0", "read"],
  [" Read_File", "read"],
  ["bash", "run"],
  ["webFetch", "webFetch"],
])("%j names %s", ([given, name]) => {
  expect(repair(given, "{}").name).toBe(name);
});

test.for(["a", '"a"', '```json\n{"path": "a"}\n```', '[{"file": "a"}]', '"{\\"path\\": \\"a\\"}"'])(
  "%j gives the path",
  (text) => expect(repair("read", text)).toEqual({ name: "read", args: { path: "a" } }),
);

test.for(['{"command": "rm a', '```json\n{"command": "rm a', '"{\\"command\\": \\"rm a'])(
  "%j was cut short, and does not run",
  (text) => {
    expect(repair("run", text).objection).toBe(
      'The arguments are cut short or are not JSON, so nothing was run. Call run like this: {"command":"..."}',
    );
  },
);

test("another agent's edit becomes ours", () => {
  const given = JSON.stringify({ file_path: "a", old_string: "x", new_string: "" });
  expect(repair("str_replace", given).args).toEqual({ path: "a", oldText: "x", newText: "" });
});

test("an unknown tool gets a name that servers accept, and the model is told what to do", () => {
  expect(repairCall({ name: "a b", arguments: "{}" }, [])).toEqual({
    name: "a_b",
    args: {},
    objection: 'There is no tool "a b". Answer now.',
  });
  expect(repair("", "{}").name).toBe("unnamed");
});
