// Scripted servers that behave as the real ones do: their windows, caches, names and bills.
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { makeProse, setUpDefault } from "./support/default-worker.ts";
import { call } from "./support/scripted-server.ts";
import { makeUser, serve } from "./support/user.ts";

const asStatus = (status, error) => ({ status, body: { error } });
const inStream = (error) => (response) => {
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(`data: ${JSON.stringify({ error })}\n\n`);
};
const POOL_IS_FULL = {
  code: 500,
  type: "server_error",
  message: "Context size has been exceeded.",
};

describe("llama.cpp's slots, which share one window", () => {
  const WINDOW = 4096;
  const routes = {
    "/health": () => ({ status: 200, headers: { server: "llama.cpp" }, body: { status: "ok" } }),
    "/props": { total_slots: 4, default_generation_settings: { n_ctx: WINDOW } },
  };
  const MARKS = ["MARK_first", "MARK_middle", "MARK_last"];
  const text = MARKS.map((mark, at) => `${makeProse(250, at + 1)}${mark}\n`).join("");

  /** Reads the text in parts. When the running requests overfill the window, all of them fail. */
  async function readInParts(context, failure, config = {}) {
    const running = new Set();
    const failed = [];
    const model = async (seen) => {
      running.add(seen);
      const tokens = [...running].reduce((sum, { raw }) => sum + raw.length / 4, 0);
      if (tokens > WINDOW) failed.push(...[...running].filter((one) => !failed.includes(one)));
      // Requests end at different times, so that one may still run when another is sent again.
      await sleep(running.size * 50);
      running.delete(seen);
      if (failed.includes(seen)) return failure;
      return [...new Set(seen.last.match(/MARK_[a-z]+/g))].join(" ") || "NONE";
    };
    const options = { files: { "a.txt": text }, server: { routes }, config };
    const user = await setUpDefault(context, model, options);
    const job = await user.ask("Which marks are there?", "--file", "a.txt");
    expect(job.error).toBeUndefined();
    expect(job).toMatchObject({ finalMessage: MARKS.join(" "), coverage: { readLines: 753 } });
    const answered = user.backend.requests.filter((seen) => !failed.includes(seen));
    return { failed, answered, mostInFlight: user.backend.mostInFlight };
  }

  test("are given one part of an input at a time", async (context) => {
    const { failed, mostInFlight } = await readInParts(context, asStatus(500, POOL_IS_FULL));
    expect([failed.length, mostInFlight]).toEqual([0, 1]);
  });

  test.for([
    ["a status", asStatus(500, POOL_IS_FULL)],
    ["an error in the stream", inStream(POOL_IS_FULL)],
  ])(
    "get the same parts again, in turn, once %s says that it is full",
    async ([, failure], context) => {
      const { failed, answered } = await readInParts(context, failure, { concurrency: 4 });
      expect(failed.length).toBeGreaterThan(1);
      expect(failed.length).toBeLessThanOrEqual(4);
      const sentAgain = ({ last }) => answered.some((seen) => seen.last === last);
      expect(failed.map(sentAgain)).not.toContain(false);
    },
  );
});

const LM_STUDIO =
  "The number of tokens to keep from the initial prompt is greater than the context length.";

test.for([
  ["LM Studio", asStatus(400, LM_STUDIO)],
  ["LM Studio, in a stream,", inStream({ message: LM_STUDIO })],
  ["LM Studio, in llama.cpp's words,", asStatus(400, POOL_IS_FULL.message)],
  [
    "an older LM Studio",
    asStatus(400, "Trying to keep the first 9000 tokens when context the overflows."),
  ],
  [
    "SGLang",
    {
      status: 400,
      body: {
        object: "error",
        message: "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
      },
    },
  ],
  ["oMLX", asStatus(400, { code: "prefill_memory_exceeded", message: "Out of memory." })],
])(
  "when %s says that a prompt is too long, a shorter one is sent",
  async ([, refusal], context) => {
    const model = ({ raw, turn }) => {
      if (raw.length > 20_000) return refusal;
      return turn === 0 ? call("read", { path: "a.txt" }) : "Orders.";
    };
    const user = await setUpDefault(context, model, { files: { "a.txt": makeProse(270) } });
    const job = await user.ask("What is it about?");
    expect(job.error).toBeUndefined();
    expect(job.finalMessage).toBe("Orders.");
    expect(user.backend.requests[1].raw.length).toBeGreaterThan(20_000);
    expect(user.outputs().at(-1)).toMatch(/^1: .*\[Cut to fit the window\..*\]$/s);
  },
);

test.for([
  ["about", 190],
  ["well below", 400],
])(
  "a count of exactly 4,096 tokens, %s our estimate, is no overflow of a larger window",
  async ([, lines], context) => {
    let firstLength = 0;
    const model = ({ last }) => {
      firstLength ||= last.length;
      const input = 4096 + Math.ceil((last.length - firstLength) / 4);
      return { text: "Orders.", usage: { input, output: 2 } };
    };
    const server = { routes: { "/v1/models": { data: [{ id: "small" }] } } };
    const user = await setUpDefault(context, model, { server, config: { contextWindow: 131_072 } });
    const job = await user.ask(`Sum this up.\n${makeProse(lines)}`);
    expect(job.error).toBeUndefined();
    expect(job).toMatchObject({ status: "completed", finalMessage: "Orders." });
  },
);

test("over 30 turns in a 32k window, a server with a prompt cache reads at most 2.5 times what is new", async (context) => {
  const TURNS = 30;
  const pages = Array.from({ length: TURNS }, (_, at) => [`p${at}.txt`, makeProse(92, at + 1)]);
  const render = (items) => items.map((item) => JSON.stringify(item)).join("");
  const tokens = { read: 0, new: 0 };
  let cached = "";
  let turn = 0;
  const model = ({ body: { tools, messages } }) => {
    const prompt = render([tools, ...messages]);
    let shared = 0;
    while (shared < cached.length && cached[shared] === prompt[shared]) shared++;
    tokens.read += (prompt.length - shared) / 4;
    tokens.new += (turn === 0 ? prompt : render(messages.slice(-2))).length / 4;
    cached = prompt;
    return turn < TURNS ? call("read", { path: pages[turn++][0] }) : "Orders.";
  };
  const user = await setUpDefault(context, model, { files: Object.fromEntries(pages) });
  expect(await user.ask("Read every page.")).toMatchObject({ finalMessage: "Orders." });
  expect(tokens.new / TURNS).toBeGreaterThan(1900);
  expect(tokens.read / tokens.new).toBeLessThanOrEqual(2.5);
});

test.for([
  ["is asked for by its second name", ["--model", "coder"]],
  ["is chosen unasked", []],
])("a model that vLLM lists under two names %s", async ([, flags], context) => {
  const entry = { owned_by: "vllm", root: "/models/qwen", max_model_len: 32_768 };
  const routes = {
    "/health": () => ({ status: 200, body: "" }),
    "/v1/models": { data: ["qwen", "coder"].map((id) => ({ id, ...entry })) },
  };
  const script = [{ text: "Yes.", model: "qwen" }];
  const user = await setUpDefault(context, script, { server: { routes } });
  const job = await user.ask("Is it so?", ...flags);
  expect(job.error).toBeUndefined();
  expect(job).toMatchObject({ status: "completed", finalMessage: "Yes." });
});

test("a model that takes no tools while it reasons is named as having no tool support", async (context) => {
  const message =
    "Function tools with reasoning_effort are not supported for gpt-6.2-sol in /v1/chat/completions.";
  const user = await setUpDefault(context, [asStatus(400, { message })]);
  expect(await user.ask("Is it so?")).toMatchObject({ error: { code: "no_tool_support" } });
});

describe("Anthropic's API", () => {
  async function consult(model, usage) {
    const advisor = await serve([{ text: "Advice.", usage }]);
    const user = makeUser({ advisor, config: { advisor: { models: [`anthropic/${model}`] } } });
    const result = await user.json(["consult", "Which way?"]);
    expect(result.error).toBeUndefined();
    return { costUsd: result.usage.costUsd, cap: advisor.requests[0].body.max_tokens };
  }

  // Dollars for a million tokens: input, output, cache read and cache write.
  test.for([
    ["claude-opus-4-6", [5, 25, 0.5, 6.25]],
    ["claude-sonnet-4-6", [3, 15, 0.3, 3.75]],
    ["claude-sonnet-5", [2, 10, 0.2, 2.5]],
    ["claude-sonnet-5-5", [2, 10, 0.1, 2.5]],
    ["claude-haiku-4-5", [1, 5, 0.1, 1.25]],
    ["claude-haiku-5-5", [0.1, 0.5, 0.01, 0.125]],
    ["claude-fable-5", [10, 50, 1, 12.5]],
    ["claude-fable-5-1", [10, 50, 0.25, 12.5]],
  ])("%s is charged at its own price", async ([model, prices]) => {
    const usage = { input: 1000, output: 300, cacheRead: 7000, cacheWrite: 2000 };
    const microUsd = Object.values(usage).reduce((sum, count, at) => sum + count * prices[at], 0);
    const { costUsd } = await consult(model, usage);
    expect(costUsd).toBeCloseTo(microUsd / 1e6, 9);
  });

  test("claude-haiku-5-5 costs five times as much above 100,000 input tokens", async () => {
    const { costUsd } = await consult("claude-haiku-5-5", { input: 200_000, output: 1000 });
    expect(costUsd).toBeCloseTo(5 * (0.02 + 0.0005), 9);
  });

  test("every Claude 5 model has room to think, and Claude 4 keeps the usual cap", async () => {
    const names = ["opus-4-7", "opus-5", "sonnet-5", "sonnet-5-5", "sonnet-5-6", "haiku-5-5"];
    const caps = [];
    for (const name of names) caps.push((await consult(`claude-${name}`, null)).cap);
    expect(caps).toEqual([4096, ...Array(5).fill(16_384)]);
  });

  test("consults through a gateway that reports zero usage are estimated, and count towards the limit", async () => {
    const advisor = await serve([{ text: "Go left.", usage: { input: 0, output: 0 } }]);
    const config = { advisor: { models: ["anthropic/claude-opus-4-7"], callsPerSession: 2 } };
    const user = makeUser({ advisor, config, env: { FRONTIER_SESSION: "one" } });
    const results = [];
    for (const question of ["Why?", "How?", "When?"]) {
      results.push(await user.json(["consult", question]));
    }
    expect(results.map(({ status }) => status)).toEqual(["ok", "ok", "refused"]);
    expect(advisor.requests).toHaveLength(2);
    const { usage } = user.ledger()[0];
    expect(usage.estimated).toBe(true);
    expect(Math.min(usage.inputTokens, usage.outputTokens, usage.costUsd)).toBeGreaterThan(0);
  });
});
