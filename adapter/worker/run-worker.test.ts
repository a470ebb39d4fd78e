import { afterEach, expect, test, vi } from "vitest";
import { FrontierError } from "../base/errors.ts";
import { emptyReply } from "../models/reply.ts";
import { builtInLoop, runWorker } from "./run-worker.ts";

afterEach(() => vi.useRealTimers());

const call = (name, args, id = "") => ({
  id,
  type: "function",
  function: { name, arguments: typeof args === "string" ? args : JSON.stringify(args) },
});
const reads = (...paths) => ({ toolCalls: paths.map((path) => call("read", { path })) });

/** Runs a worker whose model gives these replies: text, a part of a reply, or a function. */
async function work(script, { read = async ({ path }) => `Text of ${path}`, ...own } = {}) {
  const prompts = [];
  const events = [];
  const ran = [];
  const ask = async (prompt) => {
    const step = script[prompts.push(prompt) - 1];
    const reply = typeof step === "function" ? step(prompt) : step;
    if (reply === undefined) throw new Error("The script has ended.");
    return { ...emptyReply(), ...(typeof reply === "string" ? { text: reply } : reply) };
  };
  const tool = {
    name: "read",
    description: "Read a file.",
    parameters: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
    run: (args) => {
      ran.push(args.path);
      return read(args);
    },
  };
  const result = await runWorker({
    model: { roomTokens: () => 50_000, ask },
    loop: builtInLoop("Be brief.", [tool]),
    offersTools: true,
    history: [],
    task: "What is in a?",
    limits: { maxTurns: 20, deadlineAt: Infinity },
    signal: new AbortController().signal,
    emit: (event) => events.push(event),
    ...own,
  });
  const told = prompts.slice(1).map(({ messages }) => messages.at(-1).content);
  return { ...result, prompts, events, ran, told };
}

const rolesOf = (messages) => messages.map(({ role }) => role).join(" ");

test("a reply in words is the answer, without its thinking", async () => {
  const { kind, answer, history, prompts } = await work(["<think>Hm.</think>A list."]);
  expect([kind, answer, rolesOf(history)]).toEqual(["answered", "A list.", "user assistant"]);
  expect(prompts[0].messages).toEqual([
    { role: "system", content: "Be brief." },
    { role: "user", content: "What is in a?" },
  ]);
});

test("a call runs, its output goes back, and each message is an event", async () => {
  const { history, events } = await work([
    { toolCalls: [call("read", { path: "a" }, "x")] },
    "Ok.",
  ]);
  expect(history[2]).toEqual({ role: "tool", tool_call_id: "x", content: "Text of a" });
  expect(events.flatMap(({ message }) => message ?? [])).toEqual(history);
});

test("40 calls in a reply all run, in order, each under an id of its own", async () => {
  const paths = Array.from({ length: 40 }, (_, n) => `f${n}`);
  const toolCalls = paths.map((path) => call("read", { path }, "same"));
  const { ran, history } = await work([{ toolCalls }, "Ok."]);
  const ids = history[1].tool_calls.map(({ id }) => id);
  expect([ran, new Set(ids).size]).toEqual([paths, 40]);
  expect(history.slice(2, -1).map(({ tool_call_id }) => tool_call_id)).toEqual(ids);
});

test("a call that cannot run is answered in its turn, and the others run", async () => {
  const toolCalls = [call("read", { path: "a" }), call("7", {}), call("read", { path: "b" })];
  const { history } = await work([{ toolCalls }, "Ok."]);
  expect(history.slice(2, -1).map(({ content }) => content)).toEqual([
    "Text of a",
    'There is no tool "7". Answer, or call one of these: read {"path":"..."}',
    "Text of b",
  ]);
});

test.for([
  '<tool_call>{"name": "read", "arguments": {"path": "a"}}</tool_call>',
  '[TOOL_CALLS]read[ARGS]{"path": "a"}',
  {
    reasoning: { reasoning: '<tool_call>{"name": "read", "arguments": {"path": "a"}}</tool_call>' },
  },
  { toolCalls: [call("read<|channel|>commentary", { path: "a" })] },
  { toolCalls: [call("functions.Read_File", "{file_path: 'a',}")] },
])(
  "a call as text or with slips in it runs, and is recorded as a sound one (%#)",
  async (reply) => {
    const { ran, history } = await work([reply, "Ok."]);
    expect(ran).toEqual(["a"]);
    expect(history[1].tool_calls[0].function).toEqual({ name: "read", arguments: '{"path":"a"}' });
  },
);

test("a model that is offered no tools sees its call and the output as plain words", async () => {
  const { prompts } = await work([reads("a"), "Ok."], { offersTools: false });
  expect(prompts[1].tools).toEqual([]);
  expect(prompts[1].messages.slice(2)).toEqual([
    { role: "assistant", content: 'read {"path":"a"}' },
    { role: "user", content: "Text of a" },
  ]);
});

const SLIPS = [
  ["cut_off", { ...reads("a"), finish: "length" }, "was cut off"],
  ["loop", { text: "and so", finish: "repeating" }, "repeating yourself"],
  ["empty_reply", { reasoning: { reasoning: "Hm." } }, "no answer and no tool call"],
  ["no_answer", "Let me open the file:", "did not do it"],
  ["tool_call_as_text", '<tool_call>{"name": "read", "arguments": {"pa', "unfinished"],
  ["bad_call", { toolCalls: [call("read", '{"path": "a')] }, "cut short"],
];

test.for(SLIPS)(
  "a slip (%s) runs nothing, and is asked again with other sampling",
  async ([, slip, words]) => {
    const { answer, ran, told, prompts } = await work([slip, "Ok."]);
    expect([answer, ran, told]).toEqual(["Ok.", [], [expect.stringContaining(words)]]);
    expect(prompts.map(({ resample }) => resample)).toEqual([false, true]);
  },
);

test.for(SLIPS)("three slips in a row end the work as %s", async ([code, slip]) => {
  expect(await work([slip, slip, slip])).toMatchObject({ kind: "stopped", error: { code } });
});

test("a sound call starts the count of slips again", async () => {
  expect((await work(["", "", reads("a"), "", "", "Ok."])).answer).toBe("Ok.");
});

test("an unclear fix goes back with its objection, and one that lands is the answer", async () => {
  const results = [{ kind: "unclear", objection: "Name the file." }, { kind: "landed" }];
  const landFix = async () => results.shift();
  const { answer, told } = await work(["code", "better code"], { landFix });
  expect([answer, told]).toEqual(["better code", ["Name the file."]]);
});

test("a call that keeps coming gets a warning, and then ends the work", async () => {
  const { error, told, ran } = await work(Array(4).fill(reads("a")));
  expect(told[2]).toBe(
    "Text of a\n\n[You have made this call 3 times. Do something else, or answer now.]",
  );
  expect([error.code, ran.length]).toEqual(["loop", 3]);
});

test("a call may come often with new ones in between", async () => {
  const script = ["b", "c", "d", "e"].flatMap((path) => [reads("a"), reads(path)]);
  const { answer, told } = await work([...script, "Ok."]);
  expect([answer, told.filter((text) => text.includes("times"))]).toEqual(["Ok.", []]);
});

test("the work ends after its last turn, with its history", async () => {
  const limits = { maxTurns: 2, deadlineAt: Infinity };
  const { error, history } = await work([reads("a"), reads("b")], { limits });
  expect(error.code).toBe("too_many_turns");
  expect(rolesOf(history)).toBe("user assistant tool assistant tool");
});

test("a slow model is told to finish, once, while there is time", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  const slowly = (path) => () => {
    vi.advanceTimersByTime(10_000);
    return reads(path);
  };
  const limits = { maxTurns: 9, deadlineAt: Date.now() + 45_000 };
  const { told, events } = await work([slowly("a"), slowly("b"), slowly("c"), "Ok."], { limits });
  expect(told).toEqual([
    "Text of a",
    "Text of b\n\n[Time is nearly up. Finish now, with what you have.]",
    "Text of c",
  ]);
  expect(events.filter(({ type }) => type === "note")).toHaveLength(1);
});

test.for([
  [{ reasoning_content: "Hm." }],
  [{ reasoning: "Hm." }],
  [{ reasoning_text: "Hm." }],
  [{ reasoning: "Hm.", reasoning_details: [{ id: 1 }] }, { reasoning_details: [{ id: 1 }] }],
])("reasoning goes back with its call, under its own name (%#)", async ([reasoning, sent]) => {
  const { prompts } = await work([{ ...reads("a"), reasoning }, "Ok."]);
  const { role, content, tool_calls, ...thought } = prompts[1].messages[2];
  expect(thought).toEqual(sent ?? reasoning);
});

test("a resumed history is closed, so that the turns alternate", async () => {
  const history = [
    { role: "user", content: "Before" },
    { role: "assistant", content: "", tool_calls: [call("read", { path: "a" }, "x")] },
  ];
  const { prompts, taskAt } = await work(["Ok."], { history });
  expect(rolesOf(prompts[0].messages)).toBe("system user assistant tool assistant user");
  expect([taskAt, history.length]).toEqual([4, 2]);
});

test("where the window turns out smaller, the request is cut and sent again", async () => {
  let room = 50_000;
  const replies = [reads("a"), undefined, { text: "Ok." }];
  const ask = vi.fn(async () => {
    const reply = replies.shift();
    if (reply) return { ...emptyReply(), ...reply };
    room = 1000;
    throw new FrontierError("context_overflow", "Too long.");
  });
  const read = async () => "word ".repeat(5000);
  const { answer } = await work([], { model: { roomTokens: () => room, ask }, read });
  expect(answer).toBe("Ok.");
  expect(ask.mock.lastCall[0].messages.at(-1).content).toContain("[Cut to fit the window.");
});

test("the advisor is a tool only where there is one, and is consulted on a repeat", async () => {
  const consult = { toolCalls: [call("consult_advisor", { question: "How?" })] };
  const advise = vi.fn(async () => "Read b.");
  const { told } = await work([consult, ...Array(3).fill(reads("a")), "Ok."], { advise });
  expect(advise.mock.calls[0]).toEqual(["How?", ""]);
  expect([told[0], told[3]]).toEqual(["Read b.", expect.stringMatching(/\nAdvice:\nRead b\.$/)]);
  expect((await work([consult, "Ok."])).told[0]).toContain('There is no tool "consult_advisor".');
});

test("an abort ends the work with its own reason, and nothing more is run or asked", async () => {
  const controller = new AbortController();
  const reason = new FrontierError("timed_out", "Too late.");
  let opened = 0;
  const read = async () => {
    opened++;
    controller.abort(reason);
    return "Text";
  };
  const { error, prompts } = await work([reads("a", "b")], { read, signal: controller.signal });
  expect([error, prompts.length, opened]).toEqual([reason, 1, 1]);
});

test("a refusal ends the work, and a fault of ours is thrown", async () => {
  expect((await work([{ finish: "refusal" }])).error.code).toBe("model_refused");
  const read = () => Promise.reject(new TypeError("A bug"));
  await expect(work([reads("a")], { read })).rejects.toThrow("A bug");
});
