import fc from "fast-check";
import { expect, test } from "vitest";
import { readTypedRequest, splitFlags } from "./typed-request.ts";

const KINDS = { write: "switch", verify: "value", file: "list" };

test("flags count only before the first word", () => {
  expect(
    splitFlags(`--write --verify 'npm test' --file=a --file "b c" fix --file d`, KINDS),
  ).toEqual({
    flags: { write: true, verify: "npm test", file: ["a", "b c"] },
    text: "fix --file d",
  });
  expect(splitFlags("-- --write is broken", KINDS)).toEqual({
    flags: {},
    text: "--write is broken",
  });
  expect(splitFlags("--- a/file", KINDS)).toEqual({ flags: {}, text: "--- a/file" });
});

test("a request takes the command line's spellings, and keeps apart what a model may not set", () => {
  expect(
    readTypedRequest(
      "delegate",
      '-m small --harness="PI" --no-apply --timeout-ms 5 --file a\nlook',
    ),
  ).toEqual({
    tool: "delegate",
    field: "task",
    args: { task: "look", model: "small", harness: "pi", files: ["a"] },
    extra: { noApply: true, timeoutMs: 5 },
  });
  expect(readTypedRequest("consult", "--system-prompt Terse why?").args).toStrictEqual({
    question: "why?",
    system_prompt: "Terse",
  });
});

test.for([
  "--wirte x",
  "--verify",
  '--verify "npm test',
  "--write=no x",
  "--constructor x",
  "--verify --write x",
  "--noApply x",
])("%s is an error that lists the flags", (typed) => {
  expect(() => splitFlags(typed, KINDS)).toThrow(
    "Before the text, use: --write, --verify VALUE, --file VALUE.",
  );
});

test("any text after the first word stays as typed", () => {
  const piece = fc.oneof(fc.string(), fc.constantFrom(" --write ", '"', "'", "\n", "$(x)", " -- "));
  fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      const text = `fix ${pieces.join("")}.`;
      expect(splitFlags(`--file a ${text}`, KINDS)).toEqual({ flags: { file: ["a"] }, text });
    }),
    { seed: 1 },
  );
});
