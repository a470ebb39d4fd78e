// Every command and tool, through each front door, on a usual input and on one ten times its size.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { globSync } from "tinyglobby";
import { writeFiles } from "../support/folders.ts";
import { ROOT } from "../support/programs.ts";
import { call, startScriptedServer } from "../support/scripted-server.ts";
import { CLI, frontier, interleave, median, printTable, storeJobs, time } from "./measure.ts";
import { makePiUser, startPi } from "./pi-session.ts";

const server = await startScriptedServer(({ last, turn, tools }) => {
  if (tools.includes("delegate"))
    return last.startsWith("CALL") ? call(...JSON.parse(last.slice(4))) : "done";
  if (turn > 0 || tools.length === 0) return "done";
  if (tools.includes("write"))
    return call("write", { path: "note.txt", content: `${Math.random()}\n` });
  if (last.endsWith("Search.")) return call("grep", { pattern: "zebra\\d+" });
  return last.endsWith("Run.") ? call("run", { command: "ls | wc -l" }) : "done";
});
const sources = globSync("{undici/lib,@mariozechner/*/dist}/**/*.js", {
  cwd: join(ROOT, "node_modules"),
  absolute: true,
}).sort();

/** 200 files of real source, a 1 MB log, 100 stored jobs and 10 KB attached, each times `scale`. */
async function prepare(scale) {
  const user = makePiUser(server, [ROOT], {
    advisor: { usdPerDay: 1e6, callsPerSession: 1e6, maxShare: 1, maxInputTokens: 1e6 },
  });
  const read = (at) => readFileSync(sources[at % sources.length], "utf8");
  const files = Array.from({ length: 200 * scale }, (_, at) => [
    `src/${at % 40}/${at}.js`,
    read(at),
  ]);
  const lines = Array.from(
    { length: 14_000 * scale },
    (_, at) =>
      `2027-01-02T10:00:00.${at % 1000}Z INFO worker-${at % 7} handled job ${at} in ${at % 90} ms`,
  );
  const text = files.map(([, source]) => source).join("\n");
  writeFiles(user.cwd, {
    ...Object.fromEntries(files),
    "ci.log": lines.join("\n"),
    "part.js": text.slice(0, 10_000 * scale),
  });
  execFileSync("git", ["init", "-q"], user);
  const jobId = await storeJobs(user, 100 * scale);
  const mcp = new Client({ name: "bench", version: "1" });
  await mcp.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [CLI, "mcp"],
      cwd: user.cwd,
      env: user.env,
    }),
  );
  const written = JSON.parse(
    await frontier(user, "delegate", "Write.", "--write", "--verify", "true", "--json"),
  ).jobId;
  return { user, jobId, written, mcp, pi: startPi(user) };
}

const TOOLS = {
  "consult, with a file": () => [
    "consult_advisor",
    { question: `Why ${Math.random()}?`, files: ["part.js"] },
  ],
  "delegate, with a file": () => ["delegate", { task: "Read.", files: ["part.js"] }],
  "delegate, with a log": () => ["delegate", { task: "Read.", files: ["ci.log"] }],
  "delegate, one grep": () => ["delegate", { task: "Search." }],
  "delegate, one command": () => ["delegate", { task: "Run." }],
  "delegate, write and verify": () => [
    "delegate",
    { task: "Write.", write: true, verify: "test -f note.txt" },
  ],
  status: () => ["delegate_job", { action: "status" }],
  result: ({ jobId }) => ["delegate_job", { action: "result", id: jobId }],
  cancel: ({ jobId }) => ["delegate_job", { action: "cancel", id: jobId }],
};
const DOORS = {
  CLI: ({ user }, [name, { question, task, files = [], verify, action, id }]) => {
    const words = action
      ? [action, ...(id ? [id] : [])]
      : [name === "delegate" ? name : "consult", question ?? task];
    return time(() =>
      frontier(
        user,
        ...words,
        ...files.flatMap((file) => ["--file", file]),
        ...(verify ? ["--write", "--verify", verify] : []),
      ),
    );
  },
  pi: async ({ pi }, tool) => {
    const [{ ms, text, isError }] = await pi.prompt(`CALL${JSON.stringify(tool)}`);
    if (isError) throw new Error(text);
    return ms;
  },
  MCP: ({ mcp }, [name, args]) =>
    time(async () => {
      const { isError, content } = await mcp.callTool({ name, arguments: args });
      if (isError) throw new Error(content[0].text);
    }),
};
const COMMANDS = {
  logs: ({ jobId }) => [["logs", jobId]],
  diff: ({ written }) => [["diff", written]],
  "undo, then apply": ({ written }) => [
    ["undo", written],
    ["apply", written],
  ],
  "receipt export, then verify": ({ written, user }, out = join(user.home, `${Math.random()}`)) => [
    ["receipt", "export", written, "--out", out],
    ["receipt", "verify", join(out, "aar.json"), "--did-json", join(out, "did.json")],
  ],
  usage: () => [["usage"]],
  health: () => [["health"]],
  trust: () => [["trust"]],
  "halt, then lift": () => [["halt"], ["halt", "--lift"]],
};

const [usual, large] = [await prepare(1), await prepare(10)];
async function compare(measure) {
  const samples = await interleave({ usual: () => measure(usual), large: () => measure(large) }, 5);
  return [samples.usual, samples.large].map((times) => median(times).toFixed(0)).join(" → ");
}
const rows = [];
for (const [label, make] of Object.entries(COMMANDS)) {
  const runAll = async (setting) => {
    for (const args of make(setting)) await frontier(setting.user, ...args);
  };
  rows.push([label, await compare((setting) => time(() => runAll(setting))), "", ""]);
}
for (const [at, [label, make]] of Object.entries(TOOLS).entries()) {
  const row = [label];
  for (const door of Object.values(DOORS))
    row.push(await compare((setting) => door(setting, make(setting))));
  rows.splice(at, 0, row);
}
printTable([["ms, usual → ten times", ...Object.keys(DOORS)], ...rows]);
for (const { mcp, pi } of [usual, large]) await Promise.all([mcp.close(), pi.close()]);
server.close();
