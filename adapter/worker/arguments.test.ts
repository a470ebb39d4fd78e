import fc from "fast-check";
import { expect, test } from "vitest";
import { DelegateParameters, JobParameters } from "../../schemas/tools.ts";
import { explainMissing, repairArguments } from "./arguments.ts";

const SEED = { seed: 7, numRuns: 300 };
const READ = {
  type: "object",
  properties: { path: { type: "string" }, limit: { type: "integer" } },
  required: ["path"],
};
const EDIT = {
  type: "object",
  properties: { path: { type: "string" }, edits: { type: "array" } },
  required: ["path", "edits"],
};

test.for([
  ["JSON text", '{"path":"a"}'],
  ["JSON text encoded twice", JSON.stringify('{"path":"a"}')],
  ["a bare value", "a"],
  ["a quoted value", '"a"'],
  ["a wrapper", { arguments: { path: "a" } }],
  ["a whole call", { name: "read", parameters: '{"path":"a"}' }],
  ["a list of one call", [{ path: "a" }]],
  ["a list of one value", { path: ["a"] }],
  ["another spelling", { Path: "a" }],
  ["a synonym", { file_path: "a" }],
  ["any name for the only value", { target: "a" }],
  ["a name that every object has", { constructor: "a" }],
  ["null for what is left out", { path: "a", limit: null }],
])("repairs %s", ([, given]) => {
  expect(repairArguments(given, READ)).toEqual({ path: "a" });
});

test("gives a value its parameter's type, where that loses nothing", () => {
  expect(repairArguments({ path: 404, limit: "20" }, READ)).toEqual({ path: "404", limit: 20 });
  expect(repairArguments("1.10", READ)).toEqual({ path: "1.10" });
  expect(
    repairArguments(
      { task: "t", write: "False", files: "a b", protect: '["x"]' },
      DelegateParameters,
    ),
  ).toEqual({
    task: "t",
    write: false,
    files: ["a b"],
    protect: ["x"],
  });
  const edit = { oldText: "a", newText: "b" };
  for (const edits of [edit, JSON.stringify(edit)])
    expect(repairArguments({ path: "a", edits }, EDIT)).toEqual({ path: "a", edits: [edit] });
});

test.for([
  ["two names for one parameter", { file: "a", filename: "b" }, READ],
  ["a synonym beside the real name", { path: "a", file: "b" }, READ],
  ["a list of two values", { path: ["a", "b"] }, READ],
  ["a number under an unknown name", { line: 5 }, READ],
  ["a word that is no boolean", { task: "t", write: "maybe" }, DelegateParameters],
  ["an unknown name, where two are required", { target: "a" }, EDIT],
])("leaves %s as it is", ([, given, parameters]) => {
  expect(repairArguments(given, parameters)).toEqual(given);
});

test("shows a valid call for a missing argument", () => {
  const tool = { name: "read", description: "", parameters: READ };
  expect(explainMissing(tool, repairArguments("", READ))).toBe(
    '"path" is missing. Call read like this: {"path":"..."}',
  );
  expect(explainMissing(tool, { path: "a" })).toBeUndefined();
});

test("a valid call is never changed, however it is wrapped", () => {
  const text = fc.oneof(fc.string(), fc.json());
  const valid = fc.record(
    { task: text, files: fc.array(text), write: fc.boolean(), verify: text },
    { requiredKeys: ["task"], noNullPrototype: true },
  );
  const wrappers = fc.array(
    fc.constantFrom(
      JSON.stringify,
      (input) => ({ input }),
      (call) => [call],
    ),
    { maxLength: 3 },
  );
  fc.assert(
    fc.property(valid, wrappers, (args, wraps) => {
      const given = wraps.reduce((inner, wrap) => wrap(inner), args);
      expect(repairArguments(given, DelegateParameters)).toEqual(args);
    }),
    SEED,
  );
});

test("no value is lost to a renaming", () => {
  const names = fc.constantFrom(
    "file",
    "path",
    "paths",
    "Files",
    "files",
    "prompt",
    "task",
    "TASK",
    "__proto__",
  );
  fc.assert(
    fc.property(fc.uniqueArray(names), (keys) => {
      const repaired = repairArguments(
        Object.fromEntries(keys.map((key) => [key, `<${key}>`])),
        DelegateParameters,
      );
      expect(Object.values(repaired).flat()).toEqual(keys.map((key) => `<${key}>`));
    }),
    SEED,
  );
});

test("any input gives an object", () => {
  const schemas = fc.constantFrom(READ, EDIT, DelegateParameters, JobParameters);
  fc.assert(
    fc.property(fc.oneof(fc.jsonValue(), fc.json(), fc.string()), schemas, (given, parameters) => {
      expect(Object.getPrototypeOf(repairArguments(given, parameters))).toBe(Object.prototype);
    }),
    SEED,
  );
});

test("a choice may be blank or capitalised", () => {
  expect(repairArguments({ task: "a", harness: "" }, DelegateParameters)).toEqual({ task: "a" });
  expect(repairArguments({ task: "a", harness: "Reader" }, DelegateParameters)).toEqual({
    task: "a",
    harness: "reader",
  });
});
