// Models that think before they act: their reasoning, their room for it, their sampling and their pace.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { FIX, FIXED, LANDED, makeProse, setUpDefault } from "./support/default-worker.ts";
import { call, HANG } from "./support/scripted-server.ts";
import { withShortTimeout } from "./support/workers.ts";

const READ = call("read", { path: "sum.js" });
const repliesIn = ({ messages }) => messages.filter(({ role }) => role === "assistant");
const thoughtIn = ({ role, content, tool_calls, ...thought }) => thought;

test.for(["reasoning_content", "reasoning"])(
  "thinking that came as %s goes back with its call, under that name alone",
  async (field, context) => {
    const first = { ...READ, thoughts: [{ [field]: "First " }, { [field]: "read it." }] };
    const second = { ...call("grep", { pattern: "sum" }), thoughts: [{ [field]: "Now search." }] };
    const user = await setUpDefault(context, [first, second, "It subtracts."]);
    expect(await user.ask("What does sum do?")).toMatchObject({ finalMessage: "It subtracts." });
    expect(repliesIn(user.bodies()[2]).map(thoughtIn)).toEqual([
      { [field]: "First read it." },
      { [field]: "Now search." },
    ]);
  },
);

test("OpenRouter's reasoning details go back whole, in place of the text", async (context) => {
  const block = { type: "reasoning.text", index: 0 };
  const sealed = { type: "reasoning.encrypted", index: 1, data: "c2VhbGVk" };
  const thoughts = [
    { reasoning: "First ", reasoning_details: [{ ...block, text: "First " }] },
    { reasoning: "read it.", reasoning_details: [{ ...block, text: "read it.", signature: "s1" }] },
    { reasoning_details: [sealed] },
  ];
  const user = await setUpDefault(context, [{ ...READ, thoughts }, "It subtracts."]);
  await user.ask("What does sum do?");
  expect(repliesIn(user.bodies()[1]).map(thoughtIn)).toEqual([
    { reasoning_details: [{ ...block, text: "First read it.", signature: "s1" }, sealed] },
  ]);
});

test("thinking is redacted on its way back to a backend that is not local", async (context) => {
  const token = ["ghp", "_", "Zx81Kq07Lm52Np93Rs64Tu15Vw26Xy37Ab48"].join("");
  const step = { ...READ, thoughts: [{ reasoning_content: `Look for ${token} first.` }] };
  const config = { local: false, prices: { small: { input: 1, output: 2 } } };
  const user = await setUpDefault(context, [step, "It subtracts."], { config });
  await user.ask("What does sum do?");
  expect(repliesIn(user.bodies()[1]).map(thoughtIn)).toEqual([
    { reasoning_content: "Look for [REDACTED] first." },
  ]);
});

test("thinking counts towards the window, and the oldest goes first", async (context) => {
  const thoughts = [1, 2, 3, 4, 5].map((seed) => makeProse(90, seed));
  const steps = thoughts.map((reasoning, at) => ({
    ...call("grep", { pattern: `word${at}` }),
    thoughts: [{ reasoning }],
  }));
  const server = { contextWindow: 8192 };
  const user = await setUpDefault(context, [...steps, "Nowhere."], { server });
  expect(await user.ask("Where is it?")).toMatchObject({ finalMessage: "Nowhere." });
  const kept = repliesIn(user.bodies().at(-1)).flatMap(({ reasoning }) => reasoning ?? []);
  expect(kept.length).toBeGreaterThan(0);
  expect(kept).toEqual(thoughts.slice(-kept.length));
  for (const { raw } of user.backend.requests) expect(raw.length / 4).toBeLessThan(8192);
});

test("a call that ends the thinking runs", async (context) => {
  const markup = '<tool_call>{"name": "read", "arguments": {"path": "sum.js"}}</tool_call>';
  const step = { thoughts: [{ reasoning_content: `I should read it.\n${markup}` }] };
  const user = await setUpDefault(context, [step, "It subtracts."]);
  expect(await user.ask("What does sum do?")).toMatchObject({ finalMessage: "It subtracts." });
  expect(user.outputs()[0]).toContain("2:   return a - b;");
});

test("the cap grows with the window, and always fits in it", async (context) => {
  const caps = [];
  for (const contextWindow of [8192, 32_768, 131_072]) {
    const user = await setUpDefault(context, ["Yes."], { server: { contextWindow } });
    await user.ask("Is it so?");
    const [{ body, raw }] = user.backend.requests;
    expect(raw.length / 4 + body.max_tokens).toBeLessThan(contextWindow);
    caps.push(body.max_tokens);
  }
  expect(caps[1]).toBeGreaterThan(20_000);
  expect(caps[2]).toBeGreaterThan(2 * caps[1]);
});

test("when our own cap keeps cutting the thinking, the advice is not a wider window", async (context) => {
  const step = { thoughts: [{ reasoning_content: "Let me see" }], finish: "length" };
  const user = await setUpDefault(context, [step], { server: { contextWindow: 262_144 } });
  const { error } = await user.ask("Is it so?");
  expect(error).toEqual({
    code: "cut_off",
    message:
      "The worker's replies kept passing their cap. Ask for less, or lower the model's reasoning effort with \"request\" in the config.",
  });
});

function ollamaWith(parameters) {
  const model = { name: "small", capabilities: ["completion", "tools"], context_length: 32_768 };
  const routes = {
    "/api/version": { version: "0.12.0" },
    "/api/tags": { models: [model] },
    "/api/ps": { models: [model] },
    "/api/show": { parameters },
    "/api/generate": {},
  };
  return { routes };
}

test.for([
  ["its own values", "top_k   20\ntop_p   0.95\ntemperature   1", { temperature: 1, top_p: 0.95 }],
  ["Ollama's default for a value that it lacks", "temperature 0", { temperature: 0, top_p: 0.9 }],
])("a model on Ollama is sampled with %s", async ([, parameters, sampling], context) => {
  const user = await setUpDefault(context, ["Yes."], { server: ollamaWith(parameters) });
  await user.ask("Is it so?");
  expect(user.bodies()).toMatchObject([sampling]);
});

test("the config's request fields go with every request, and win over the model's own", async (context) => {
  const request = {
    reasoning_effort: "low",
    chat_template_kwargs: { enable_thinking: false },
    temperature: 0.3,
    max_tokens: 2000,
  };
  const options = { config: { request }, server: ollamaWith("temperature 1\ntop_p 0.95") };
  const user = await setUpDefault(context, [READ, "", "It subtracts."], options);
  expect(await user.ask("What does sum do?")).toMatchObject({ status: "completed" });
  expect(user.bodies()).toMatchObject(Array(3).fill({ ...request, top_p: 0.95 }));
});

test.for([
  ["after a call", [READ]],
  ["before any reply", []],
])("a job that ended %s resumes in Mistral's turn order", async ([, steps], context) => {
  const refuse = (message) => ({ status: 400, body: { error: { message } } });
  const mistral = ({ body, last, turn }) => {
    const spoken = body.messages.filter(
      ({ role, tool_calls }) => role === "user" || (role === "assistant" && !tool_calls?.length),
    );
    const alternates = spoken.every(({ role }, at) => role === (at % 2 ? "assistant" : "user"));
    if (!alternates) return refuse("Conversation roles must alternate user and assistant roles.");
    return last === "Go on." ? "It subtracts." : (steps[turn] ?? refuse("The model was unloaded."));
  };
  const user = await setUpDefault(context, mistral);
  const { jobId, status } = await user.ask("What does sum do?");
  expect(status).toBe("failed");
  const resumed = await user.ask("Go on.", "--resume", jobId);
  expect(resumed.error).toBeUndefined();
  expect(resumed.finalMessage).toBe("It subtracts.");
});

test("a slow model is told to finish, and its patch lands although the deadline stops it", async (context) => {
  const runJob = async (flag, timeoutMs) => {
    const slowModel = ({ turn }) => (turn === 0 ? sleep(timeoutMs / 4, FIX) : HANG);
    const user = await setUpDefault(context, slowModel);
    return { user, job: await user.fix(flag, timeoutMs) };
  };
  const hadTime = ({ user, job }) => job.applied && user.outputs().length > 0;
  const { user, job } = await withShortTimeout(runJob, hadTime);
  expect(user.outputs()).toEqual([
    expect.stringContaining("[Time is nearly up. Finish now, with what you have.]"),
  ]);
  expect(job).toMatchObject({ ...LANDED, finalMessage: expect.stringContaining("(timed_out)") });
  expect(user.read("sum.js")).toBe(FIXED);
});
