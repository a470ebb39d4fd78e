import { expect, test } from "vitest";
import { splitThinking } from "./thinking.ts";

test.for([
  [" \n", "", ""],
  ["<think>hm</think>", "", "hm"],
  ["<think>never closed", "", "never closed"],
  ["opened by the template\n</think>\n", "", "opened by the template"],
  ["<think>a</think><think>b</think>Four.</think>", "Four.", "a\nb"],
  ["Four.\n<think>Or five?</think>\nSurely.", "Four.\n\nSurely.", "Or five?"],
  ["<think>Is `</think>` a tag?</think>Yes.", "Yes.", "Is `</think>` a tag?"],
  ["<think>\n```py\nopen</think>Use `<think>`.", "Use `<think>`.", "```py\nopen"],
  ["I could use <tool_call> here.</think>Four.", "Four.", "I could use <tool_call> here."],
  ["Try\n```\nx\n```</think>Four.", "Four.", "Try\n```\nx\n```"],
])("%j is the answer %j and the thinking %j", ([reply = "", text, thinking]) => {
  expect(splitThinking(reply)).toEqual({ text, thinking });
});

test.for([
  "It strips `</think>` from a reply.",
  "It strips </think> and <|im_end|> from a reply.",
  'a.py:3 has END = "</think>"',
  "The template is:\n```\n<think>\nhm\n</think>\nFour.<|im_end|>\n```\nThat is all.",
  "<verdict>no</verdict>\n<reasoning>It leaks.</reasoning>",
  "It costs <s>five</s>",
  "analysis of the log shows nothing.",
])("%j is left alone", (text) => expect(splitThinking(text)).toEqual({ text, thinking: "" }));
