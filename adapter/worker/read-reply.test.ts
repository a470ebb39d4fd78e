import { expect, test } from "vitest";
import { emptyReply } from "../models/reply.ts";
import { isAnnouncement, readReply } from "./read-reply.ts";

const CALL = '<tool_call>{"name": "read", "arguments": {"path": "a"}}</tool_call>';
const read = (reply) => readReply({ ...emptyReply(), ...reply }, [{ name: "read" }]);

test.for([
  "Let me open the config file to check:",
  "The bug may be in `f(x)`. I'll read it first.\n",
  "Okay, now I need to look at the tests.",
  "Let me check if the file exists.",
  "Sure, let me explore the project structure.",
  "I renamed sum. Now I'll rename the export as well.",
  "To find the cause, I will review the logs.",
  "**Here is the fix:**",
  "我来看一下文件：",
])("%j is an announcement", (text) => expect(isAnnouncement(text)).toBe(true));

test.for([
  "The port is 80. Let me know if you need more.",
  "It is fixed. I'll update the docs too if you want.",
  "Let me check the file.\nThe port is 80.",
  "a.py:3: def main():",
  "It starts with:\n\n    class Stack:",
  "It is:\n```yaml\nports:\n```",
  "I will not change the tests.",
  "The files do not show it. I will need the server's log.",
  "To fix it, run `npm ci`.",
])("%j is an answer", (text) => expect(isAnnouncement(text)).toBe(false));

test("a call that was only considered in thinking does not run", () => {
  const reasoning = { reasoning: `I could send ${CALL} but I know it.` };
  expect(read({ reasoning, text: "80" })).toEqual({ kind: "words", text: "80" });
});

test("a call at the end of thinking runs only if no words follow", () => {
  const reasoning = { reasoning: `Look. ${CALL}` };
  expect(read({ reasoning })).toMatchObject({ kind: "calls", calls: [{ name: "read" }] });
  expect(read({ reasoning, text: "Done." })).toMatchObject({ kind: "slip", slip: "brokenCall" });
});

test("a whole call in a reply that was cut off does not run", () => {
  expect(read({ text: CALL, finish: "length" })).toMatchObject({ kind: "slip", slip: "cutOff" });
});
