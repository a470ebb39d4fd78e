// pi and Codex run their own loops, prompts and tools, and reach the model only through the gate.
import { expect, test } from "vitest";
import { call, HANG } from "./support/scripted-server.ts";
import { AGENTS, edit, kill, OUTSIDE, setUp, shell, testOn, until } from "./support/workers.ts";

const OWN = {
  pi: { prompt: "inside pi, a coding agent", tools: ["read", "grep", "bash", "edit", "write"] },
  codex: { prompt: "Codex CLI", tools: ["exec_command", "write_stdin"] },
};

/** Plays `steps` by turn, and gives each reply counts of its own, which it also keeps. */
function withCounts(steps, counted) {
  return ({ turn, raw }) => {
    const step = steps[turn];
    const usage = { input: Math.ceil(raw.length / 5), output: 7 + counted.length };
    counted.push({ inputTokens: usage.input, outputTokens: usage.output });
    return { ...(typeof step === "string" ? { text: step } : step), usage };
  };
}

testOn(
  OUTSIDE,
  "a read job and a verified write job run on the agent's own prompt and tools, and the ledger holds the server's counts",
  async (name, context) => {
    const own = OWN[name.split(" ")[0]];
    const counted = [];
    const steps = [shell(name, "cat a.txt"), "It says one."];
    const user = await setUp(context, name, withCounts(steps, counted));
    const read = await user.delegate("Read a.txt.");
    expect(read).toMatchObject({ status: "completed", finalMessage: "It says one." });
    expect(user.outputs()).toEqual(["one\n[Exit code 0]"]);

    steps.splice(0, 2, edit(name, "a.txt", "one", "two"), "Changed.");
    const written = await user.delegate("Make it two.", "--write", "--verify", "grep two a.txt");
    expect(written).toMatchObject({ verified: true, applied: true, notes: [] });
    expect(user.read("a.txt")).toBe("two\n");

    const { body, tools } = user.backend.requests.at(-1);
    expect(body.messages[0].content).toContain(own.prompt);
    expect(body.messages.map(({ role }) => role)).toEqual(["system", "user", "assistant", "tool"]);
    expect(tools.toSorted()).toEqual(own.tools.toSorted());
    expect(user.ledger().map(({ usage }) => usage)).toMatchObject(counted);
  },
);

testOn(AGENTS, "all the calls of one turn go to the agent together", async (name, context) => {
  const calls = ["one", "two", "three"].flatMap((word) => shell(name, `echo ${word}`).calls);
  const user = await setUp(context, name, [{ calls }, "done"]);
  expect(await user.delegate("go")).toMatchObject({ status: "completed" });
  const outputs = user.backend.requests[1].body.messages.slice(-3).map(({ content }) => content);
  expect(outputs).toEqual(
    [/^one$/m, /^two$/m, /^three$/m].map((line) => expect.stringMatching(line)),
  );
});

testOn(AGENTS, "an agent that dies while its model thinks fails the job", async (name, context) => {
  const user = await setUp(context, name, [HANG]);
  const job = user.delegate("go");
  await until(() => user.backend.requests.length > 0);
  kill(await user.findProcess(/supervisor\.mjs/));
  expect(await job).toMatchObject({ status: "failed", error: { code: "worker_died" } });
  await user.expectNoProcess();
});

testOn(AGENTS, "what an agent sends to a remote backend is redacted", async (name, context) => {
  const token = `ghp_${"a1B2".repeat(9)}`;
  const user = await setUp(context, name, [shell(name, "cat a.txt"), "done"], {
    files: { "a.txt": `token ${token}\n` },
    config: { local: false, prices: { small: { input: 1, output: 1 } } },
  });
  expect(await user.delegate("go")).toMatchObject({ status: "completed", redacted: 1 });
  expect(JSON.stringify(user.backend.requests)).not.toContain(token);
});

testOn(["pi 0.73", "pi 1.11"], "pi reads a long file in pages that fit", async (name, context) => {
  const lines = Array.from({ length: 1500 }, (_, at) => `line ${at + 1} of a long file`);
  const play = ({ turn, last }) => {
    const offset = Number(/offset=(\d+) to continue\.\]$/.exec(last)?.[1] ?? 1);
    return turn < 2 ? call("read", { path: "@a/long.txt", offset }) : "done";
  };
  const user = await setUp(context, name, play, {
    files: { "@a/long.txt": `${lines.join("\n")}\n` },
    server: { contextWindow: 8192 },
  });
  expect(await user.delegate("go")).toMatchObject({ status: "completed", notes: [] });
  const shown = user.outputs().flatMap((page) => page.split("\n").slice(0, -2));
  expect(shown.length).toBeGreaterThan(100);
  expect(shown).toEqual(lines.slice(0, shown.length));
});

test("Codex waits for a command that it started, and the waiting is no loop", async (context) => {
  const play = ({ turn, last, body }) => {
    if (turn === 0)
      return call("exec_command", { cmd: "head -n 5", tty: true, yield_time_ms: 250 });
    if (/exited with code/.test(last)) return "It ended.";
    const session_id = Number(/session ID (\d+)/.exec(body.messages[3].content)[1]);
    return call("write_stdin", { session_id, chars: "a\n", yield_time_ms: 250 });
  };
  const user = await setUp(context, "codex", play);
  expect(await user.delegate("go")).toMatchObject({
    status: "completed",
    finalMessage: "It ended.",
  });
  expect(user.backend.requests.length).toBeGreaterThanOrEqual(7);
  expect(JSON.stringify(user.backend.requests)).not.toContain("You have made this call");
});

test("in a window too small for its own prompt, Codex runs on a short one and says so", async (context) => {
  const user = await setUp(context, "codex", [edit("codex", "a.txt", "one", "two"), "Changed."], {
    server: { contextWindow: 4096 },
  });
  expect(await user.delegate("Make it two.", "--write")).toMatchObject({
    applied: true,
    notes: ["Codex ran on a short prompt, because its own needs a window of 16,384 tokens."],
  });
});
