// Work that a model leaves half done, or gives twice, never reaches the user's files as if whole.
import { expect, test } from "vitest";
import {
  BUGGY,
  FIXED,
  LANDED,
  makeLines,
  replace,
  setUpDefault,
  together,
} from "./support/default-worker.ts";
import { call } from "./support/scripted-server.ts";

const library = (count) => makeLines(count, (at) => `function f${at}(x) {\n  return x + ${at};\n}`);
const files = { "lib.js": library(20) };
const writeStart = call("write", { path: "lib.js", content: library(3) });
const inWords = (text) => `sum.js\n\`\`\`js\n${text}\`\`\`\n`;
const halfRename = replace("sum.js", "function sum", "function add");

test.for([
  ["once", writeStart],
  ["twice in one reply", together(writeStart, writeStart)],
])("the start of a file, written %s, does not replace it", async ([, step], context) => {
  const user = await setUpDefault(context, [step, "Done."], { files });
  expect(await user.ask("Tidy lib.js.", "--write")).toMatchObject({
    error: { code: "no_changes" },
  });
  expect(user.backend.requests[1].raw).toContain("would lose 51 lines");
  expect(user.read("lib.js")).toBe(library(20));
});

test("the same write lands at once where the task asks for the deletion", async (context) => {
  const user = await setUpDefault(context, [writeStart, "Done."], { files });
  await user.ask("Remove all but the first three functions.", "--write");
  expect(user.read("lib.js")).toBe(library(3));
});

test("a correction in words to an edit is sent back, and not dropped", async (context) => {
  const script = [
    replace("sum.js", "a - b", "a * b"),
    `That was wrong. It should be:\n${inWords(FIXED)}`,
    replace("sum.js", "a * b", "a + b"),
    `It was:\n${inWords(BUGGY)}It is now:\n${inWords(FIXED)}`,
  ];
  const user = await setUpDefault(context, script);
  expect(await user.change()).toMatchObject({ applied: true });
  expect(user.outputs()[1]).toContain("differs from what sum.js now holds");
  expect([user.read("sum.js"), user.backend.requests.length]).toEqual([FIXED, 4]);
});

test("a fix in words is made before a command in the same reply", async (context) => {
  const tried = { text: inWords(FIXED), ...call("run", { command: "node sum.test.js" }) };
  const user = await setUpDefault(context, [tried, "It passes."]);
  expect(await user.fix()).toMatchObject(LANDED);
  expect(user.outputs()).toEqual(["[Exit code 0]"]);
});

test.for([
  ["an edit", [halfRename, "Now I'll rename the export as well."]],
  ["a fix in words", [`${inWords(FIXED)}Now let me update the test file:`]],
])("after %s, a step that is only announced is asked for", async ([, steps], context) => {
  const user = await setUpDefault(context, [...steps, "Done."]);
  expect(await user.change()).toMatchObject({ finalMessage: "Done." });
  expect(user.outputs().at(-1)).toContain("Do it now");
});

test("with no check to judge it, the patch of a worker that was stopped is not applied", async (context) => {
  const user = await setUpDefault(context, [halfRename, "", "", "", "I cannot do this."]);
  expect(await user.change()).toMatchObject({
    error: { code: "empty_reply" },
    changedFiles: ["sum.js"],
    applied: false,
  });
});

test("words that fill the cap are no answer, whatever the server says of them", async (context) => {
  const cut = { text: "It is defined in the", usage: { input: 300, output: 100 } };
  const user = await setUpDefault(context, [cut, "In sum.js."], {
    config: { request: { max_tokens: 100 } },
  });
  expect(await user.ask("Find sum.")).toMatchObject({ finalMessage: "In sum.js." });
});

test("thinking is no part of what a broken reply leaves", async (context) => {
  const broken = (response) => {
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end('data: {"choices":[{"delta":{"content":"<think>Musing.</think>Half"}}]}\n\n');
  };
  const user = await setUpDefault(context, [broken]);
  expect(await user.ask("Find sum.")).toMatchObject({ status: "failed", finalMessage: "Half" });
});
