// `npm run test:live`: real servers and a real model. It prints each command and what came back.
import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { makeFolder } from "../support/folders.ts";
import { makeUser } from "../support/user.ts";
import { type LiveServer, startLlamaCpp, startOllama, WINDOW } from "./servers.ts";

const root = realpathSync(mkdtempSync(join(tmpdir(), "frontier-live-")));
process.env.FRONTIER_TEST_ROOT = root;
afterAll(() => rmSync(root, { recursive: true, force: true }));

const PROJECT = {
  "limits.js": "export const MAX_USERS = 250;\nexport const MAX_ROOMS = 37;\n",
  "src/config.js": "export const PORT = 8431;\nexport const ADMIN_PORT = 9102;\n",
};
const TRUNCATED = /truncating input|context limit hit/;

let server: LiveServer;

describe("Ollama", () => {
  runs(startOllama);
  const userOf = (files) =>
    makeUser({ workspace: makeFolder(files), env: { OLLAMA_HOST: server.origin } });

  test("is found with no config, and answers from a file that the model reads with a tool", async () => {
    const { answer, events } = await delegate(
      userOf(PROJECT),
      "Read limits.js. What is MAX_ROOMS?",
    );
    expect(answer).toMatch(/\b37\b/);
    expect(events.some(({ message }) => message?.role === "tool")).toBe(true);
  });

  test("finds the one fault in a 6 MB log, read in parts, with no request truncated", async () => {
    const user = userOf({ "ci.log": makeLog() });
    const { answer, job, events } = await delegate(
      user,
      "Which file could not be written?",
      "--file",
      "ci.log",
    );
    const counts = user.ledger().map(({ usage }) => usage);
    console.log(
      `The server's counts, in + out: ${counts.map((u) => `${u.inputTokens} + ${u.outputTokens}`).join(", ")}`,
    );

    expect(answer).toContain("ledger-2291.db");
    expect(job.coverage.readLines).toBe(job.coverage.givenLines);
    expect(events.some(({ text }) => text?.startsWith("part 2 of"))).toBe(true);
    for (const { inputTokens, outputTokens, estimated } of counts) {
      expect(estimated).toBe(false);
      expect(inputTokens + outputTokens).toBeLessThan(WINDOW);
    }
    expect(server.log()).not.toMatch(TRUNCATED);
  });

  test("does log a truncation when it is sent too much directly", async () => {
    const messages = [{ role: "user", content: makeLog().slice(0, 30_000) }];
    const body = JSON.stringify({ model: "smollm3", messages });
    const hangUp = new AbortController();
    const request = fetch(`${server.origin}/v1/chat/completions`, {
      method: "POST",
      body,
      signal: hangUp.signal,
    });
    await expect.poll(server.log, { timeout: 60_000 }).toMatch(TRUNCATED);
    console.log(server.log().match(/truncating input.*/)?.[0]);
    hangUp.abort();
    await expect(request).rejects.toThrow("aborted");
  });
});

describe("llama.cpp", () => {
  runs(startLlamaCpp);

  test("answers from a file that the model reads with a tool", async () => {
    const user = makeUser({
      workspace: makeFolder(PROJECT),
      config: { baseUrl: `${server.origin}/v1` },
    });
    const { answer, events } = await delegate(user, "What is the admin port in src/config.js?");
    expect(answer).toMatch(/\b9102\b/);
    expect(events.some(({ message }) => message?.role === "tool")).toBe(true);
  });
});

function runs(start) {
  beforeAll(async () => {
    server = await start(makeFolder());
    return server.stop;
  });
}

async function delegate(user, task, ...flags) {
  const { all, stdout, exitCode } = await user.frontier(
    ["delegate", task, ...flags, "--timeout-ms", "1200000"],
    {
      all: true,
    },
  );
  console.log(`\n$ frontier delegate ${[JSON.stringify(task), ...flags].join(" ")}\n${all}`);
  expect(exitCode).toBe(0);
  const [{ jobId }] = (await user.json(["status"])).jobs;
  const log = readFileSync(join(user.state, "jobs", jobId, "events.jsonl"), "utf8");
  const events = log
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  return { answer: stdout, job: await user.json(["status", jobId]), events };
}

/** Mostly lines that fold, with enough that do not to need more than one request. */
function makeLog() {
  const subjects = "cache router parser mailer indexer scheduler gateway renderer uploader".split(
    " ",
  );
  const events = [
    "warmed up",
    "reloaded its rules",
    "went idle",
    "rotated keys",
    "joined the pool",
    "took a snapshot",
  ];
  const more = [
    "compacted segments",
    "elected a leader",
    "drained",
    "resumed work after a pause",
    "synced clocks",
  ];
  const lines = Array.from({ length: 100_000 }, (_, at) => {
    const time = new Date(1_700_000_000_000 + at * 1000).toISOString();
    return `${time} INFO request ${at} served in ${10 + (at % 80)}ms`;
  });
  const rare = subjects.flatMap((subject) =>
    [...events, ...more].map((event) => `${subject} ${event}`),
  );
  for (const [at, text] of rare.entries())
    lines[500 + at] = lines[500 + at].replace(/request.*/, text);
  lines[71_234] = lines[71_234].replace(
    /INFO.*/,
    "ERROR cannot write ledger-2291.db: disk quota exceeded",
  );
  return `${lines.join("\n")}\n`;
}
