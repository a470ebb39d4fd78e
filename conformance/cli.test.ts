import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { COMMANDS } from "../cli/command-table.ts";
import { makeFolder, writeFiles } from "./support/folders.ts";
import { makeRecord } from "./support/health-records.ts";
import { stoppedServer } from "./support/in-process.ts";
import { ROOT } from "./support/programs.ts";
import { call } from "./support/scripted-server.ts";
import { makeUser, serve } from "./support/user.ts";

const echo = () => serve(({ last }) => last);

test("the answer goes to stdout, and the facts to stderr", async () => {
  const user = makeUser({
    backend: await serve(["the answer"]),
    advisor: await serve([{ text: "the advice", usage: { input: 1000, output: 200 } }]),
  });
  expect(await user.frontier(["task", "work"])).toMatchObject({
    stdout: "the answer",
    stderr: expect.stringMatching(
      /\[job \w{9} · reader · small · \d+ in, \d+ out · local · [\d.]+s\]$/,
    ),
  });
  expect(await user.frontier(["consult", "why?"])).toMatchObject({
    stdout: "the advice",
    stderr: expect.stringMatching(
      /^\[anthropic\/claude-opus-4-7 · 1,000 in, 200 out · \$0.0100 · [\d.]+s\]$/,
    ),
  });
  expect(await user.json(["consult", "why?"])).toMatchObject({
    ...{
      status: "ok",
      response: "the advice",
      provider: "anthropic",
      model: "claude-opus-4-7",
      latencyMs: expect.any(Number),
    },
    usage: { inputTokens: 1000, outputTokens: 200, costUsd: 0.01 },
  });
});

test("piped input is attached, and with no words it is the task", async () => {
  const user = makeUser({ backend: await echo(), advisor: await echo() });
  expect((await user.frontier(["delegate", "say", "why"], { input: "a\r\nb\r\n" })).stdout).toBe(
    "==> stdin <==\n1: a\n2: b\n\nTask: say why",
  );
  expect((await user.frontier(["consult", "why?"], { input: "a" })).stdout).toBe(
    "==> stdin <==\n1: a\n\nwhy?",
  );
  expect(
    (await user.frontier(["delegate"], { input: Buffer.from("\uFEFFthe task", "utf16le") })).stdout,
  ).toBe("the task");
  expect((await user.frontier(["delegate", "alone"], { input: "" })).stdout).toBe("alone");
  expect(readdirSync(user.env.TMPDIR).filter((name) => name.startsWith("frontier-"))).toEqual([]);
});

test("text that starts with a dash stays text", async () => {
  const user = makeUser({ backend: await echo() });
  expect(await user.json(["delegate", "--write is what I do not want"])).toMatchObject({
    finalMessage: "--write is what I do not want",
    write: false,
  });
  expect(await user.json(["delegate", "--", "--write"])).toMatchObject({
    finalMessage: "--write",
    write: false,
  });
});

test("a model's output cannot drive the terminal, as text or as JSON", async () => {
  const hostile = "a\x1b[2Jb\x1b]0;title\x07c\u009b1md\re\u202ef";
  const user = makeUser({ backend: await serve([hostile]), advisor: await serve([hostile]) });
  for (const command of ["delegate", "consult"]) {
    expect((await user.frontier([command, "x"])).stdout).toBe("abc1mdef");
    expect((await user.frontier([command, "x", "--json"])).stdout).toMatch(/^[\n -~]*$/);
  }
});

test.for([
  [["delgate"], /^"delgate" is not a command/],
  [["delegate", "x", "--wirte"], /^Unknown option '--wirte'.*See `frontier delegate --help`\.$/],
  [["consult", "x", "--write"], /^Unknown option '--write'/],
  [["delegate", "x", "--file"], /argument missing/],
  [["delegate"], /^The task is empty/],
  [["delegate", "x", "--harness", "claude"], /is not a harness/],
  [["delegate", "x", "--timeout-ms", "soon"], /^The timeout must be a whole number/],
  [["delegate", "x", "--verify", "true"], /belong to a write job/],
  [["status", "a", "b"], /^Too many words/],
  [["diff"], /^diff needs <ID>/],
  [["status", "--cwd", "nowhere"], /is not a folder/],
  [["receipt", "export"], /^Use `frontier receipt export/],
])("%j is misuse, with exit 1 and an error", async ([args, message]) => {
  expect(await makeUser().json(args)).toMatchObject({
    exitCode: 1,
    error: { code: expect.stringMatching(/^bad_/), message: expect.stringMatching(message) },
  });
});

test("a flag's value that starts with a dash is told how to be given", async () => {
  const { stderr } = await makeUser().frontier(["consult", "why?", "--context", "-O2"]);
  expect(stderr).toContain("Join a value that starts with a dash to its flag with =.");
});

test("every command has help that fits a terminal", async () => {
  const user = makeUser();
  const pages = await Promise.all(
    [["--help"], ...Object.keys(COMMANDS).map((name) => [name, "--help"])].map((args) =>
      user.frontier(args),
    ),
  );
  expect(pages.filter(({ exitCode }) => exitCode !== 0)).toEqual([]);
  expect(
    pages.flatMap(({ stdout }) => stdout.split("\n")).filter((line) => line.length > 80),
  ).toEqual([]);
});

test("the reader's first request is at most 1,800 bytes, and a bad call is shown a valid one", async () => {
  const backend = await serve([
    call("read", {}),
    call("open", {}),
    call("Read", "{file: 'a.txt',}"),
    "done",
  ]);
  const user = makeUser({ backend, workspace: makeFolder({ "a.txt": "hello" }) });
  expect((await user.frontier(["delegate", "Summarise the README."])).stdout).toBe("done");
  expect(Buffer.byteLength(backend.requests[0].raw)).toBeLessThanOrEqual(1800);
  expect(backend.requests.slice(1).map(({ last }) => last)).toEqual([
    '"path" is missing. Call read like this: {"path":"..."}',
    expect.stringMatching(/^There is no tool "open"\. .*read \{"path":"..."\}, grep/),
    "1: hello",
  ]);
});

test("a ~ in FRONTIER_HOME is the home folder", async () => {
  const user = makeUser({ env: { FRONTIER_HOME: "~/state" } });
  await user.frontier(["halt"]);
  expect([readdirSync(user.home), readdirSync(user.workspace)]).toEqual([["state"], []]);
});

test("health warns of what the reducer lets pass", async () => {
  const user = makeUser();
  const record = makeRecord();
  record.layers.process.purpose = 1;
  writeFiles(user.workspace, { "odd.json": JSON.stringify(record) });
  const stdout = "pass\n  process: purpose is not a string";
  expect(await user.frontier(["health", "odd.json"])).toMatchObject({ stdout, exitCode: 0 });
});

test("health reduces a file, and exits with the reducer's code", async () => {
  const user = makeUser({ backend: await stoppedServer() });
  writeFiles(user.workspace, {
    "good.json": JSON.stringify(makeRecord()),
    "bad.json": "[]",
    "twice.json": '{"a": 1, "a": 2}',
  });
  expect(await user.json(["health", "good.json"])).toMatchObject({
    status: "pass",
    can_mutate: true,
    exitCode: 0,
  });
  expect(await user.json(["health", "bad.json"])).toMatchObject({ status: "invalid", exitCode: 1 });
  expect(await user.json(["health", "twice.json"])).toMatchObject({
    error: { code: "bad_document" },
    exitCode: 1,
  });
  expect(await user.json(["health", "missing.json"])).toMatchObject({
    error: { code: "bad_document" },
    exitCode: 1,
  });
  expect(await user.json(["health"])).toMatchObject({
    status: "blocked",
    blockers: ["execution: backend status fail (worker_unavailable)"],
    exitCode: 2,
  });
});

test("the gate fails closed when its ledger cannot be written", async () => {
  const advisor = await serve(["advice"]);
  const user = makeUser({ advisor });
  writeFiles(user.state, { ledger: "a file in the folder's place" });
  expect(await user.json(["consult", "why?"])).toMatchObject({
    error: { code: "unhealthy" },
    exitCode: 2,
  });
  expect(advisor.requests).toEqual([]);
});

test("health names a ledger that cannot be used", async () => {
  const user = makeUser({ backend: await serve([]) });
  writeFiles(user.state, { ledger: "a file in the folder's place" });
  expect((await user.frontier(["health"])).stdout).toMatch(
    /^blocked\n.*fail {2}governance\/ledger/s,
  );
});

test("usage has colour on a terminal alone, and never with NO_COLOR", async () => {
  const user = makeUser({ backend: await serve(["done"]) });
  await user.frontier(["delegate", "work"]);
  const onTerminal = (env) =>
    user.run(
      "python3",
      [
        "-c",
        "import pty, sys; pty.spawn(sys.argv[1:])",
        "node",
        join(ROOT, "dist/frontier.mjs"),
        "usage",
      ],
      { env },
    );
  const outputs = await Promise.all([
    onTerminal({}),
    onTerminal({ NO_COLOR: "1" }),
    user.frontier(["usage"]),
  ]);
  expect(outputs.map(({ stdout }) => [stdout.includes("Today"), stdout.includes("\x1b[")])).toEqual(
    [
      [true, true],
      [true, false],
      [true, false],
    ],
  );
});

test("what Frontier stores and reports fits the JSON Schemas that it ships", async () => {
  const user = makeUser({ backend: await serve(["done"]), advisor: await serve(["advice"]) });
  const { jobId } = await user.json(["delegate", "work"], { input: "piped" });
  await user.frontier(["consult", "why?"]);
  const read = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));
  const ajv = new Ajv({ strict: false, validateFormats: false });
  const names = readdirSync(join(ROOT, "dist/schemas")).map((file) => file.split(".")[0]);
  const check = Object.fromEntries(
    names.map((name) => [name, ajv.compile(read(ROOT, `dist/schemas/${name}.schema.json`))]),
  );
  expect(names).toEqual(["config", "evidence", "health", "job", "ledger-entry", "receipt"]);
  expect(check.job(read(user.state, "jobs", jobId, "job.json"))).toBe(true);
  expect(user.ledger().map((entry) => check["ledger-entry"](entry))).toEqual([true, true]);
  expect(check.health((await user.json(["health"])).record)).toBe(true);
  expect([
    check.config(read(ROOT, "frontier.config.example.json")),
    check.config({ flavour: "omlx" }),
  ]).toEqual([true, false]);
});

test("npm start's jobs use what the user has, and say where a script stands in", async () => {
  const stopped = await stoppedServer();
  const start = (user) =>
    user.run("node", ["node_modules/tsx/dist/cli.mjs", "conformance/start.ts"], { cwd: ROOT });
  const bare = makeUser({ backend: stopped });
  const scripted = await start(bare);
  expect(scripted.stdout.match(/A scripted server stands in/g)).toHaveLength(3);
  expect(scripted).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(
      /2 of 2 citations hold.*Check: passed.*Applied.*Token split: [\d,]+ worker, [\d,]+ frontier/s,
    ),
  });
  expect(bare.ledger()).toEqual([]);
  const { stdout } = await start(
    makeUser({ backend: await serve(["my backend"]), advisor: await serve(["my advisor"]) }),
  );
  expect(stdout).toMatch(/my backend.*my advisor/s);
  expect(stdout).not.toContain("scripted");
});
