import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { emptyReply } from "../models/reply.ts";
import { isGoingInCircles, watchForRepetition } from "./repetition.ts";

const CIRCLE = "Wait, the loop ends early. So the bound is wrong. But the bound looks right. ";
const lines = (count, write) => Array.from({ length: count }, (_, n) => write(n)).join("\n");

/** Whether a text would be stopped at some point as it streams in. */
function isStopped(text) {
  for (let end = 500; end < text.length; end += 500) {
    if (isGoingInCircles(text.slice(0, end))) return true;
  }
  return false;
}

test.for(
  Object.entries({
    sentences: CIRCLE.repeat(30),
    "a list that keeps counting": lines(60, (n) => `${n}. Check that the bound is right.`),
    Chinese: "等等，循环提前结束了。所以边界是错的。".repeat(40),
    "code in a fence": `\`\`\`\n${"x = step(x)\n".repeat(1500)}`,
    "blank lines": `So${"\n".repeat(5000)}`,
    "one mark": "!".repeat(5000),
  }),
)("a circle of %s is stopped", ([, text]) => expect(isStopped(text)).toBe(true));

test.for(
  Object.entries({
    table: lines(200, (n) => `| model-${n} | yes | yes | no | yes | passed |`),
    "list of findings": lines(
      200,
      (n) => `- src/a.ts:${n}: the result is never checked for errors`,
    ),
    matrix: lines(30, () => `[${"0, ".repeat(30)}]`),
    "test in a fence": `\`\`\`\n${"stack.push(1)\nstack.pop()\n".repeat(100)}\`\`\``,
  }),
)("a long %s is not stopped", ([, text]) => expect(isStopped(text)).toBe(false));

test("real source files are not stopped, even with no fence", () => {
  const folder = new URL("../models/", import.meta.url);
  const names = readdirSync(folder).filter((name) => name.endsWith(".ts"));
  expect(names.length).toBeGreaterThan(10);
  expect(names.filter((name) => isStopped(readFileSync(new URL(name, folder), "utf8")))).toEqual(
    [],
  );
});

test("thinking is watched until the words begin", () => {
  const reply = { ...emptyReply(), reasoning: { reasoning: CIRCLE.repeat(30) } };
  expect(watchForRepetition()(reply)).toBe("repeating");
  expect(watchForRepetition()({ ...reply, text: "It is the bound." })).toBeUndefined();
});

test.for([
  ["a fence", (code) => ({ text: `\`\`\`js\n${code}` })],
  ["a call", (code) => ({ toolCalls: [{ function: { name: "write", arguments: code } }] })],
])("code that goes round in %s is stopped within about a thousand words", ([, place]) => {
  const replyOf = (times) => ({
    ...emptyReply(),
    ...place("// Check the next item.\n".repeat(times)),
  });
  expect(watchForRepetition()(replyOf(100))).toBeUndefined();
  expect(watchForRepetition()(replyOf(260))).toBe("repeating");
});

test("a circle of a hundred words is stopped by its sixth round", () => {
  const round = lines(100, (n) => `word${n}`);
  expect(isGoingInCircles(`${round}\n`.repeat(2))).toBe(false);
  expect(isGoingInCircles(`${round}\n`.repeat(6))).toBe(true);
});
