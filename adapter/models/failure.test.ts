import { expect, test } from "vitest";
import { describeErrorReply, describeSilence } from "./failure.ts";

const describe = (status, error) => describeErrorReply(status, {}, JSON.stringify({ error }));

test.for([
  ["credit_exhausted", { code: "insufficient_quota", message: "You exceeded your quota." }],
  ["credit_exhausted", { type: "billing_error", message: "Check your plan." }],
  ["credit_exhausted", "Your credit balance is too low to access the API."],
  ["context_overflow", "This model's maximum context length is 4096 tokens."],
  ["context_overflow", "request (9000 tokens) exceeds the available context size (4096 tokens)"],
  ["context_overflow", "litellm.ContextWindowExceededError: the input is too large"],
  ["context_overflow", "The number of tokens to keep is greater than the context length."],
  ["context_overflow", "Trying to keep the first 9000 tokens when context the overflows."],
  ["context_overflow", "The input (9000 tokens) is longer than the model's context length (4096)."],
  ["context_overflow", "The prompt (length 9000) is longer than the maximum model length of 4096."],
  ["context_overflow", { code: "prefill_memory_exceeded", message: "The guard rejected it." }],
  ["context_overflow", { message: "Provider error", metadata: { raw: "prompt is too long" } }],
  ["window_full", { code: 500, message: "Context size has been exceeded.", type: "server_error" }],
  ["no_tool_support", "small:latest does not support tools"],
  ["no_tool_support", '"auto" tool choice requires --enable-auto-tool-choice to be set'],
  ["no_tool_support", "tools param requires --jinja flag"],
  ["no_tool_support", { code: 404, message: "No endpoints found that support tool use." }],
  ["no_tool_support", "Function tools with reasoning_effort are not supported for gpt-6.2-sol."],
  ["no_tool_support", "Unsupported parameter: 'tools' is not supported with this model."],
  ["no_tool_support", "Unrecognized request argument supplied: tools"],
])("%s is the code of %j, under any status, and is not retried", ([code, error]) => {
  for (const status of [200, 400, 404, 500]) {
    expect(describe(status, error)).toMatchObject({ code, status, retryAfterMs: undefined });
  }
});

test.for([
  [400, '"small" does not support thinking', "bad_request", undefined],
  [500, "Failed to parse the tool call", "server_error", 0],
  [200, { code: 400, message: "Bad value" }, "bad_request", undefined],
  [200, { code: 429, message: "Slow down" }, "rate_limited", 0],
  [307, "", "redirected", undefined],
])("HTTP %i with %j is %s", ([status, error, code, retryAfterMs]) => {
  expect(describe(status, error)).toMatchObject({ code, status, retryAfterMs });
});

test("a full shared window is explained", () => {
  expect(describe(500, "Context size has been exceeded.").message).toBe(
    "HTTP 500: Context size has been exceeded. Send one request at a time, or give the server a larger window.",
  );
});

test("a failure with no reply has no status", () => {
  expect(describeSilence("http://127.0.0.1", 1000).status).toBeUndefined();
});
