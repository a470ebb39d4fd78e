import { expect, test } from "vitest";
import { emptyReply } from "../models/reply.ts";
import { checkReply } from "./reply-rule.ts";

const CALL = '{"name": "read", "arguments": {"path": "a"}}';

function judge(given) {
  const reply = {
    ...emptyReply(),
    finish: "stop",
    ...(typeof given === "string" ? { text: given } : given),
  };
  try {
    checkReply(reply, [{ name: "read" }], "");
    return reply.text;
  } catch (error) {
    return error.code;
  }
}

test.for([
  [" \n", "empty_reply"],
  ["<think>hm</think>", "empty_reply"],
  ["<think>never closed", "empty_reply"],
  ["opened by the template\n</think>\n", "empty_reply"],
  [{ reasoning: "the answer is 4" }, "empty_reply"],
  [{ text: "Half", finish: "length" }, "cut_off"],
  [{ toolCalls: [{}], finish: "length" }, "cut_off"],
  [{ text: "No.", finish: "refusal" }, "model_refused"],
  [{ toolCalls: [{}] }, ""],
  ["<think>hm</think>\nFour.", "Four."],
  ["hm\n</think>\n\nFour.", "Four."],
  [{ text: "Reading.", reasoning: `<tool_call>${CALL}</tool_call>` }, "tool_call_as_text"],
])("%j gives %j", ([reply, outcome]) => expect(judge(reply)).toBe(outcome));

test.for([
  `<tool_call>${CALL}</tool_call>`,
  `I will read \`a\`.\n\`\`\`xml\n<tool_call>${CALL}</tool_call>\n\`\`\``,
  "<function=read><parameter=path>a</parameter></function>",
  '<invoke name="read">',
  `[TOOL_CALLS][${CALL}]`,
  `<|python_tag|>${CALL}`,
  "<｜tool▁calls▁begin｜>",
  '<|channel|>commentary to=functions.read {"path": "a"}',
  CALL,
  `${CALL}\nThat will show the answer.`,
  `<tools>${CALL}</tools>`,
  `Next:\n\`\`\`json\n${CALL}\n\`\`\``,
  `{"type": "function", "function": ${CALL}}`,
])("%j is a call left as text", (text) => expect(judge(text)).toBe("tool_call_as_text"));

test.for([
  "The parser looks for `<tool_call>`.",
  'a.js:3 has `const open = "<tool_call>";`',
  "It strips `</think>` from a reply.",
  `The request was\n${CALL.replace("read", "pay")}\nand it failed.`,
  '{"name": "frontier", "version": "1"}',
])("%j is an answer", (text) => expect(judge(text)).toBe(text));
