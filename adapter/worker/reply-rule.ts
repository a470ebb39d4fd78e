import { FrontierError } from "../base/errors.ts";
import type { Tool } from "../models/chat.ts";
import type { Reply } from "../models/reply.ts";

// The call markup of the common chat templates.
const CALL_MARKUP =
  /(<tool_call>|<function=|<function_calls>|<invoke name=|to=functions\.|\[TOOL_CALLS\]|<\|python_tag\|>|<\|tool_calls?[_▁]?(begin|start|section_begin)?\|>|<｜tool▁calls▁begin｜>)/;
// A line that starts a call written as JSON, fenced, tagged or bare.
const CALL_AS_JSON =
  /(^|\n)(```\w*\s*|<\w+>\s*)?\[?\s*\{\s*("type":\s*"function",\s*)?("function":\s*\{\s*)?"(name|tool|function)":\s*"(?<tool>[\w.-]+)",\s*"(arguments|parameters|args)":/g;

/** The one rule for every harness: a refusal, a cut-off or empty reply, or a tool call left as text, is no reply. */
export function checkReply(reply: Reply, tools: Tool[], ifCutOff: string): void {
  // Some servers leave a model's thinking in its text. Some templates open the tag themselves.
  reply.text = reply.text.replace(/^\s*<think>.*?(<\/think>|$)|^(.*?\n)??<\/think>/s, "").trim();
  if (reply.finish === "refusal")
    throw new FrontierError(
      "model_refused",
      "The worker's model declined to answer. Reword the task.",
    );
  if (reply.finish === "length")
    throw new FrontierError("cut_off", `The worker's reply was cut off. ${ifCutOff}`);
  if (reply.toolCalls.length > 0) return;
  // A call to some other tool is a quotation, if prose follows it.
  const endsInJson = /[}\]]\s*(```)?$/.test(reply.text);
  const named = [...reply.text.matchAll(CALL_AS_JSON)].map(({ groups }) => groups?.tool);
  const hasCall = named.some((name) => endsInJson || tools.some((tool) => tool.name === name));
  const unquoted = reply.text.replace(/`[^`\n]+`/g, "");
  if (
    hasCall ||
    CALL_MARKUP.test(unquoted) ||
    /<\/(tool_call|function)>\s*$/.test(reply.reasoning)
  ) {
    throw new FrontierError(
      "tool_call_as_text",
      "The worker wrote a tool call as text, so it never ran. Turn on the server's tool parser, or use a model with tool support.",
    );
  }
  if (!reply.text)
    throw new FrontierError(
      "empty_reply",
      "The worker's reply was empty. Try again, or use another model.",
    );
}
