import { expect, test } from "vitest";
import { findCalls } from "./calls.ts";
import { splitThinking } from "./thinking.ts";

const TOOLS = ["read", "write", "edit", "run"];
const ARGUMENTS = '{"path": "a"}';
const CALL = `{"name": "read", "arguments": ${ARGUMENTS}}`;
const fenced = (label: string, body: string) => `\`\`\`${label}\n${body}\n\`\`\``;
const argumentsOf = (text: string) =>
  findCalls(text, TOOLS).calls.map((call) => JSON.parse(call.arguments));

test.for([
  [`I will read \`a\`.\n${fenced("xml", `<tool_call>${CALL}</tool_call>`)}`, "I will read `a`."],
  ["<function=read><parameter=path>a</parameter></function>", ""],
  ["<tool_call><function=read><parameter=path>a</parameter></tool_call>", ""],
  [`<|channel|>commentary to=functions.read ${ARGUMENTS}`, ""],
  [`commentary to=functions.read json${ARGUMENTS}`, ""],
  [CALL, ""],
  [`${CALL}\nThat will show the answer.`, "That will show the answer."],
  [`I will look: ${CALL}`, "I will look:"],
  [`<tools>${CALL}</tools>`, ""],
  [`Next:\n${fenced("json", CALL)}`, "Next:"],
  [`<tool_call>\n${fenced("json", CALL)}\n</tool_call>`, ""],
  [`{"type": "function", "function": ${CALL}}`, ""],
  [`{"args": ${ARGUMENTS}, "tool": "read"}`, ""],
  [
    JSON.stringify({ tool_calls: [{ id: "1", function: { name: "read", arguments: ARGUMENTS } }] }),
    "",
  ],
  ['<tool_call>{"name": "read", "path": "a"}</tool_call>', ""],
  [`[TOOL_CALLS]read${ARGUMENTS}`, ""],
  // https://github.com/mudler/vllm.cpp/pull/328
  ["Looking.call:read{path:a}", "Looking."],
  ['call:read{path: "a"}', ""],
  [`call:read${ARGUMENTS}`, ""],
  [fenced("bash", `read ${ARGUMENTS}`), ""],
  [fenced("", `read(${ARGUMENTS})`), ""],
  [fenced("tool_code", 'read(path="a")'), ""],
])("%j is a call", ([text = "", prose]) => {
  const found = findCalls(text, TOOLS);
  expect(found).toMatchObject({ calls: [{ name: "read" }], text: prose, hasBrokenCall: false });
  expect(argumentsOf(text)).toEqual([{ path: "a" }]);
});

test.for([
  "The parser looks for `<tool_call>`.",
  'a.js:3 has `const open = "<tool_call>";`',
  `The request was\n${CALL.replace("read", "pay")}\nand it failed.`,
  `It sends ${CALL} to the server.`,
  '{"name": "frontier", "version": "1"}',
  '{"name": "read", "description": "Reads.", "parameters": {"type": "object"}}',
  fenced("json", '{"name": "shop", ...}'),
  fenced("python", 'read(path="a")'),
  fenced("", 'read(path="a")'),
  fenced("python", '[read(path="a")]'),
  fenced("python", `def main():\n    write(${ARGUMENTS})\nrun(command="ls")`),
  fenced("js", `run(${ARGUMENTS});`),
  fenced("", `run(${ARGUMENTS})\nprint(1)`),
  fenced("python", `OPEN = "<tool_call>"\nEXAMPLE = """\n${CALL}\n"""`),
  'def main():\n    run(command="ls")',
  `pay ${ARGUMENTS}`,
  "The syntax is call:name{key:value}.",
])("%j is an answer", (text) => {
  expect(findCalls(text, TOOLS)).toEqual({ calls: [], text, hasBrokenCall: false });
});

test.for([
  '<invoke name="read">',
  "<｜tool▁calls▁begin｜>",
  "<tool_call>read the file</tool_call>",
  "</tool_call>",
  '<tool_call>{"name": "write", "arguments": {"content": "a</tool_call>',
  '<tool_call>{"name": "read", "arguments": {"path": "a"}</tool_call>',
  '{"name": "write", "arguments": "{\\"content\\": \\"a"}',
  'write {"path": "a", "content": "d = {"k": "v"}\nmore"}',
  "<function=write><parameter=path>a<parameter=content>b</parameter></function>",
  "call:edit{path:a,new:x }\nelse {}",
])("%j is a broken call", (text) => {
  expect(findCalls(text, TOOLS)).toEqual({ calls: [], text: "", hasBrokenCall: true });
});

test("whole calls before a broken one are kept", () => {
  const found = findCalls(`Both.<tool_call>${CALL}</tool_call><tool_call>{"name": "re`, TOOLS);
  const calls = [{ name: "read", arguments: ARGUMENTS }];
  expect(found).toEqual({ calls, text: "Both.", hasBrokenCall: true });
});

test.for([
  `[${CALL}, ${CALL}]`,
  `<|python_tag|>${CALL}; ${CALL}`,
  '[read(path="a"), read(path="a")]',
  "call:read{path:a}call:read{path:a}",
  `[TOOL_CALLS]read[ARGS]${ARGUMENTS}[TOOL_CALLS]read[ARGS]${ARGUMENTS}`,
])("%j is two calls", (text) => expect(argumentsOf(text)).toEqual([{ path: "a" }, { path: "a" }]));

test("a call to an unknown tool is returned, so that the model can be told", () => {
  const { calls } = findCalls(CALL.replace("read", "pay"), TOOLS);
  expect(calls).toEqual([{ name: "pay", arguments: ARGUMENTS }]);
});

test("slightly malformed JSON is passed on as it is", () => {
  const slipped = `{'path': "a", "content": "one\ntwo",}`;
  const { calls } = findCalls(`<tool_call>{"name": "write", "arguments": ${slipped},}`, TOOLS);
  expect(calls).toEqual([{ name: "write", arguments: slipped }]);
});

test.for([
  [
    "call:write{content:def f(a,bcd:int):\n  return {1: a},path:a}",
    { content: "def f(a,bcd:int):\n  return {1: a}", path: "a" },
  ],
  ['call:edit{edits:[{old:<|"|>}<|"|>}],limit:5}', { edits: [{ old: "}" }], limit: "5" }],
  [
    "<function=run><parameter=command>a </parameter> b</parameter></function>",
    { command: "a </parameter> b" },
  ],
  [
    `[edit(a='''x\n'y''', b=r"\\d\\n", c=[1, {"d": None}], e=True, f="\\x41\\d")]`,
    { a: "x\n'y", b: "\\d\\n", c: [1, { d: null }], e: true, f: "A\\d" },
  ],
] as const)("the values of %j are read", ([text, values]) => {
  expect(argumentsOf(text)).toEqual([values]);
});

test.for([
  "\n",
  "`",
  "[",
  "a",
  '{"name":',
  '{"function":',
  '\n{"name": "',
  '\n{"id": 1} x',
  "<think>",
  "x<reasoning>",
  "<tool_call>",
  "<a> ",
  "call:",
  "to=functions.",
  '\nread(path="a") x',
  "\n```\n",
  "<function=read><parameter=a>",
  `<tool_call>${CALL}</tool_call>`,
])("a reply of %j repeated is read in linear time", (piece) => {
  const text = `<think></think>${piece.repeat(200_000 / piece.length)}.`;
  const before = process.cpuUsage();
  findCalls(splitThinking(text).text, TOOLS);
  // A quadratic scan of this size takes tens of seconds.
  expect(process.cpuUsage(before).user / 1000).toBeLessThan(3000);
});
