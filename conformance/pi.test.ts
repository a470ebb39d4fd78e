import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { makeFolder, makeRepository, writeFiles } from "./support/folders.ts";
import { makePiUser, PI_LINES, serveSession } from "./support/pi.ts";
import { call } from "./support/scripted-server.ts";
import { CLI, serve } from "./support/user.ts";
import { makeLatch } from "./support/workers.ts";

const NAMES = ["consult_advisor", "delegate", "delegate_job"];
const BROKEN = {
  "sum.mjs": "export const sum = (a, b) => a - b;\n",
  "check.mjs": 'import { sum } from "./sum.mjs";\nprocess.exit(sum(1, 2) === 3 ? 0 : 1);\n',
};
const FIXED = "export const sum = (a, b) => a + b;\n";
const fixSum = ({ turn }) => (turn ? "Fixed." : call("write", { path: "sum.mjs", content: FIXED }));

describe.for(PI_LINES)("%s", (line) => {
  test("calls both tools from the copied folder, repairing a small model's arguments", async (context) => {
    const model = await serveSession([
      call("consult_advisor", { query: "Which lock?" }),
      call("delegate", { task: "Which port?", file: "app.ini" }),
    ]);
    const advisor = await serve(["Use a queue."]);
    const user = makePiUser(context, line, {
      model,
      advisor,
      workspace: makeFolder({ "app.ini": "port=8080\n" }),
    });
    const { results, stderr } = await user.prompt("Go.");
    expect(stderr).toBe("");
    expect(results).toEqual([
      {
        text: expect.stringMatching(/^Use a queue\.\n\n\[anthropic\/claude-opus-4-7 · /),
        isError: false,
      },
      {
        text: expect.stringMatching(/^The port is 8080\.\n\n\[job \w+ · reader · small · /),
        isError: false,
      },
    ]);
    const worker = model.requests.find(({ tools }) => !tools.includes("delegate"));
    expect(worker.raw).toContain("port=8080");
    expect(worker.headers.authorization).toBe("Bearer dummy-local-key");
  });

  test("adds at most 2,200 constant bytes to a request, in plain schemas", async (context) => {
    const model = await serve([call("delegate_job", { action: "status" }), "Done."]);
    const user = makePiUser(context, line, { model });
    await user.prompt("Go.");
    await user.prompt("Go.", "--no-extensions");
    const [first, second, bare] = model.requests;
    expect(bare.tools).not.toContain("delegate");
    expect(Buffer.byteLength(first.raw) - Buffer.byteLength(bare.raw)).toBeLessThanOrEqual(2200);
    expect(first.body.messages).toEqual(bare.body.messages);
    expect([second.body.tools, second.body.messages[0]]).toEqual([
      first.body.tools,
      first.body.messages[0],
    ]);
    const ours = first.body.tools
      .map((tool) => tool.function)
      .filter(({ name }) => NAMES.includes(name));
    expect(ours.map(({ name }) => name)).toEqual(NAMES);
    for (const { type, description, enum: choices, items, ...rest } of ours.flatMap(
      ({ parameters }) => Object.values(parameters.properties),
    )) {
      expect(rest).toEqual({});
      expect(type === "array" ? items.type : type).toMatch(/^(string|boolean)$/);
    }
  });

  test("a session with no call loads no HTTP client or job runner, and its turns are counted", async (context) => {
    const model = await serve([
      { ...call("bash", { command: "true" }), usage: { input: 900, output: 20 } },
      { text: "Done.", usage: null },
    ]);
    const user = makePiUser(context, line, { model });
    const folder = join(user.agent, "extensions/frontier");
    const needed = ["package.json", "index.js", "extension.mjs", "ledger.mjs"];
    for (const name of readdirSync(folder))
      if (!needed.includes(name)) rmSync(join(folder, name), { recursive: true });
    const [start, ledger] = needed.slice(2).map((name) => readFileSync(join(folder, name), "utf8"));
    expect(start.length).toBeLessThan(20_000);
    expect(start + ledger).not.toMatch(/"(node:)?(https?|net|child_process)"/);
    expect((await user.prompt("Go.")).stderr).toBe("");
    expect(user.ledger()).toMatchObject([
      {
        kind: "host",
        side: "local",
        model: "small",
        usage: { inputTokens: 900, outputTokens: 20, estimated: false },
      },
      { kind: "host", side: "local", usage: { estimated: true } },
    ]);
    const bytesPerToken = model.requests[1].raw.length / user.ledger()[1].usage.inputTokens;
    expect(bytesPerToken).toBeGreaterThan(2);
    expect(bytesPerToken).toBeLessThan(6);
  });

  test("a model that asks on every turn is held to the share, is told why, and finishes", async (context) => {
    const model = await serve(({ turn }) =>
      turn < 8 ? call("consult_advisor", { question: `Step ${turn}?` }) : "Done.",
    );
    const advisor = await serve(["Go on."]);
    const user = makePiUser(context, line, { model, advisor });
    const { results, messages } = await user.prompt("Go.");
    expect(advisor.requests).toHaveLength(3);
    expect(results.slice(3)).toEqual(
      Array(5).fill({
        text: expect.stringMatching(
          /^Another consult could put .* over the limit of 10%\. Carry on .* advisor\.maxShare\.$/,
        ),
        isError: false,
      }),
    );
    expect(model.requests.at(-1).last).toBe(results.at(-1).text);
    expect(messages.at(-1).content).toMatchObject([{ text: "Done." }]);
    expect(user.ledger().filter(({ kind }) => kind === "host")).toHaveLength(9);
    expect((await user.json(["usage"])).frontierShare).toBeLessThan(0.1);
  });

  test("a failed consult and a failed job are error results", async (context) => {
    const model = await serveSession(
      [call("consult_advisor", { question: "Why?" }), call("delegate", { task: "Why?" })],
      () => ({ status: 400, body: { error: { message: "No such luck" } } }),
    );
    const { results } = await makePiUser(context, line, { model }).prompt("Go.");
    expect(results).toEqual([
      { text: expect.stringContaining("Set ANTHROPIC_API_KEY"), isError: true },
      { text: expect.stringMatching(/^Failed: .*No such luck/), isError: true },
    ]);
  });

  test("uses an API key that pi holds, at pi's address for it, and never a subscription login", async (context) => {
    const model = await serve([call("consult_advisor", { question: "Why?" }), "Done."]);
    const gateway = await serve(["Because."]);
    const providers = {
      anthropic: { baseUrl: gateway.origin },
      openai: { baseUrl: gateway.baseUrl },
    };
    const elsewhere = await serve(["Wrong address."]);
    const env = { ANTHROPIC_BASE_URL: elsewhere.origin, OPENAI_BASE_URL: elsewhere.baseUrl };
    const user = makePiUser(context, line, { model, providers, env });
    const anthropic = {
      type: "oauth",
      access: "dummy-login",
      refresh: "dummy",
      expires: Date.now() + 1e9,
    };
    writeFiles(user.agent, {
      "auth.json": JSON.stringify({
        anthropic,
        openai: { type: "api_key", key: "dummy-held-key" },
      }),
    });
    expect((await user.prompt("Go.")).results[0].text).toMatch(/^Because\.\n\n\[openai\//);
    expect(gateway.requests.map(({ headers }) => headers.authorization)).toEqual([
      "Bearer dummy-held-key",
    ]);
    expect(elsewhere.requests).toEqual([]);
  });

  test("a write job is verified and applied, and only proposed in a session that cannot write", async (context) => {
    const model = await serveSession(
      [call("delegate", { task: "Fix sum.", write: "true", verify: "node check.mjs" })],
      fixSum,
    );
    const user = makePiUser(context, line, { model, workspace: makeRepository(BROKEN) });
    const read = () => readFileSync(join(user.workspace, "sum.mjs"), "utf8");
    const proposed = await user.prompt("Go.", "--tools", "read,delegate");
    expect(proposed.results[0].text).toContain("Not applied: this session is read-only.");
    expect(read()).toBe(BROKEN["sum.mjs"]);
    const { results } = await user.prompt("Go.");
    expect(results[0].text).toMatch(/Check: passed: node check\.mjs \(1 attempt\)\nApplied\./);
    expect(read()).toBe(FIXED);
  });

  test("a job that ends while pi is closed is told once when the session resumes", async (context) => {
    let finish: (answer: string) => void;
    const answer = new Promise((resolve) => (finish = resolve));
    const model = await serveSession(
      [call("delegate", { task: "Which port?", background: true })],
      () => answer,
    );
    const user = makePiUser(context, line, { model });
    const [, jobId] = /^Job (\w+)/.exec((await user.prompt("Go.")).results[0].text);
    finish("The port is 8080.");
    expect(await user.json(["result", jobId, "--wait"])).toMatchObject({ status: "completed" });
    for (const text of ["Again.", "And again."]) {
      await user.prompt(text, "--continue");
      expect(model.requests.at(-1).raw.match(/The port is 8080/g)).toHaveLength(1);
    }
  });

  test("a working model hears of a job between turns, unless it fetched the result itself", async (context) => {
    const start = call("delegate", { task: "Which port?", background: true });
    const waitOutside = call("bash", {
      command: `node ${JSON.stringify(CLI)} result --wait >/dev/null`,
    });
    // Each job ends only once the model has moved on from starting it.
    const latches = [makeLatch(), makeLatch()];
    let jobs = 0;
    const model = await serveSession(
      ({ turn }) => {
        if (turn % 2) latches[turn >> 1]?.release();
        return (
          [start, call("delegate_job", { action: "result" }), start, waitOutside][turn] ?? "Done."
        );
      },
      () => latches[jobs++].released.then(() => "The port is 8080."),
    );
    const { messages } = await makePiUser(context, line, { model }).prompt("Go.");
    expect(messages.filter(({ role }) => role === "custom")).toHaveLength(1);
    expect(model.requests.at(-1).raw.match(/The port is 8080/g)).toHaveLength(2);
  });

  test("the third identical failure gets one hint, on the result", async (context) => {
    const failing = call("bash", { command: "echo failed in process $$; exit 1" });
    const model = await serveSession([
      failing,
      failing,
      call("bash", { command: "exit 1" }),
      failing,
      failing,
    ]);
    const { results } = await makePiUser(context, line, { model }).prompt("Go.");
    expect(results.map(({ text }) => text.includes("Call consult_advisor"))).toEqual([
      false,
      false,
      false,
      true,
      false,
    ]);
    expect(results[3]).toEqual({
      text: expect.stringContaining("failed in process"),
      isError: true,
    });
  });

  test("a command's text stays text, and a person may attach from anywhere but trusts nothing unasked", async (context) => {
    const model = await serveSession([]);
    const user = makePiUser(context, line, { model });
    const outside = join(makeFolder({ "my notes.txt": "from outside" }), "my notes.txt");
    const task = 'Explain --write, "$(touch x)" and `ls`\n```\n  a\n```';
    const { messages, stderr } = await user.prompt(
      `/frontier:delegate --file "${outside}" ${task}`,
    );
    expect(stderr).toContain("The port is 8080.");
    expect(messages).toMatchObject([
      { role: "custom", content: expect.stringContaining("The port is 8080.") },
    ]);
    expect(model.requests).toHaveLength(1);
    expect(model.requests[0].last).toContain(task);
    expect(model.requests[0].last).toContain("from outside");

    writeFiles(user.workspace, { "frontier.config.json": '{"advisor": {"usdPerDay": 50}}' });
    expect((await user.prompt("/frontier:trust")).stderr).toContain("Nothing was trusted.");
    expect(await user.json(["delegate", "Why?"])).toMatchObject({ exitCode: 2 });
  });

  test("/frontier:setup examines the session's own model", async (context) => {
    const model = await serveSession([]);
    const { stderr } = await makePiUser(context, line, { model }).prompt("/frontier:setup");
    expect(stderr).toContain(model.origin);
    expect(stderr).toContain("Not ready. Next:");
  });
});

test("pi 1.11 counts a consult once in its own totals", async (context) => {
  const ask = call("consult_advisor", { question: "Why?" });
  const model = await serveSession([ask, ask]);
  const advisor = await serve([{ text: "Because.", usage: { input: 1000, output: 200 } }]);
  const user = makePiUser(context, "pi 1.11", { model, advisor });
  const file = join(user.home, "session.jsonl");
  await user.prompt("Go.", "--session", file);
  const entries = readFileSync(file, "utf8")
    .trim()
    .split("\n")
    .map((entry) => JSON.parse(entry));
  const paid = entries
    .map((entry) => entry.usage ?? entry.message?.usage)
    .filter((usage) => usage?.cost.total);
  expect(paid).toMatchObject([{ input: 1000, output: 200, cost: { total: 0.01 } }]);
});
