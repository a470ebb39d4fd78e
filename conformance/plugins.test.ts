// The plugin in real Claude Code and real Codex.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { makeFolder, makeRepository, writeFiles } from "./support/folders.ts";
import {
  addClaude,
  addCodex,
  addNpm,
  commitWorkingTree,
  connect,
  LAUNCHER,
  PLUGIN,
  playInCodex,
  serveGit,
  succeed,
} from "./support/hosts.ts";
import { ROOT } from "./support/programs.ts";
import { call } from "./support/scripted-server.ts";
import { makeUser, serve } from "./support/user.ts";

const TOOL = "mcp__plugin_frontier_frontier__";
const ID = "frontier@frontier-marketplace";
const EDIT = [call("write", { path: "a.txt", content: "new\n" }), "Changed it."];
const INSTALL = { timeout: 180_000 };

/** `script` plays the host's model, by turn. The advisor shares its address, as it does in life. */
async function makeHostUser(context, add, script, worker = ["The port is 8080."]) {
  const [backend, asked] = [await serve(worker), []];
  const model = await serve((seen) => {
    if (seen.tools.length === 0) return "Use a lock.";
    asked.push(seen);
    return (typeof script === "function" ? script(seen) : script[seen.turn]) ?? "Done.";
  });
  const user = makeUser({
    backend,
    advisor: model,
    workspace: makeRepository({ "a.txt": "old\n" }),
  });
  const host = add(context, user.install(context, "pi 1.11", "node 24"), model);
  return Object.assign(user, {
    ...{ backend, model, asked, host },
    say: async (text, ...flags) =>
      (await host(["-p", text, "--plugin-dir", PLUGIN, ...flags])).stdout,
    jobs: async () => (await user.json(["status"])).jobs,
    read: () => readFileSync(join(user.workspace, "a.txt"), "utf8"),
  });
}

/** Opens one Claude Code session. The function sends a prompt and gives its result. */
function converse(user, ...more) {
  const flags = [
    "--input-format",
    "stream-json",
    "--output-format",
    "stream-json",
    "--verbose",
    ...more,
  ];
  const claude = user.host(["-p", "--plugin-dir", PLUGIN, ...flags], { stdin: "pipe" });
  const lines = claude[Symbol.asyncIterator]();
  onTestFinished(async () => {
    claude.stdin.end();
    for await (const _ of lines);
  });
  return async (content) => {
    claude.stdin.write(`${JSON.stringify({ type: "user", message: { role: "user", content } })}\n`);
    for (;;) {
      const event = JSON.parse((await lines.next()).value);
      if (event.type === "result") return event;
    }
  };
}

test("the manifests pass Claude Code's strict validation, and our own", async (context) => {
  const user = await makeHostUser(context, addClaude, []);
  for (const folder of [ROOT, PLUGIN])
    await succeed(user.host(["plugin", "validate", "--strict", folder]));
  await succeed(user.run(join(ROOT, "node_modules/.bin/tsx"), ["scripts/check.ts"], { cwd: ROOT }));
});

test(
  "Claude Code installs from a sparse Git marketplace and calls both tools",
  INSTALL,
  async (context) => {
    const script = [
      call(`${TOOL}delegate`, { task: "Port?" }),
      call(`${TOOL}consult_advisor`, { question: "How?" }),
    ];
    const user = addNpm(context, await makeHostUser(context, addClaude, script));
    const url = await serveGit(commitWorkingTree());
    await succeed(
      user.host(["plugin", "marketplace", "add", url, "--sparse", ".claude-plugin", "plugins"]),
    );
    await succeed(user.host(["plugin", "install", ID]));
    await succeed(
      user.host(["-p", "Go.", "--allowedTools", `${TOOL}delegate`, `${TOOL}consult_advisor`]),
    );
    expect(user.asked.slice(1).map(({ last }) => last.split("\n")[0])).toEqual([
      "The port is 8080.",
      "Use a lock.",
    ]);
    // The server and the hook both needed the package.
    expect(readFileSync(join(user.home, "npm.log"), "utf8")).toBe("ci\n");
  },
);

test(
  "Codex installs from a Git marketplace, calls both tools and keeps a read-only session so",
  INSTALL,
  async (context) => {
    const edit = { task: "Change it", write: true, verify: "grep -q new a.txt" };
    const script = playInCodex(["delegate", edit], ["consult_advisor", { question: "How?" }]);
    const user = addNpm(context, await makeHostUser(context, addCodex, script, EDIT));
    await succeed(user.host(["plugin", "marketplace", "add", await serveGit(commitWorkingTree())]));
    await succeed(user.host(["plugin", "add", ID]));

    const events = await succeed(
      user.host([
        "exec",
        "--json",
        "--sandbox",
        "read-only",
        "$frontier:frontier-orchestration Go.",
      ]),
    );
    expect(user.asked[0].raw).toContain("The handoff packet");
    expect(user.asked.at(-2).last).toMatch(/Not applied: .*read-only/);
    expect(user.asked.at(-1).last).toContain("Use a lock.");
    expect(user.read()).toBe("old\n");
    expect(await user.jobs()).toMatchObject([
      { session: JSON.parse(events.split("\n")[0]).thread_id },
    ]);

    await succeed(user.host(["exec", "--sandbox", "workspace-write", "Go."]));
    expect(user.read(), user.asked.at(-2).last).toBe("new\n");
    expect(
      readdirSync(join(user.state, "packages")).filter((name) => !name.includes("draft")),
    ).toHaveLength(1);
  },
);

test("one delegation takes two host requests, and its text arrives intact and runs nothing", async (context) => {
  const task = [
    `Say "hi", don't; echo "$HOME" $(touch ran) \`touch ran\` !\`touch ran\` --write \\n $1 $\{CLAUDE_SESSION_ID}`,
    "```sh\ntouch ran\n```\n```!\ntouch ran\n```",
  ].join("\n");
  const user = await makeHostUser(context, addClaude, [
    call(`${TOOL}delegate`, { task: "as typed", write: true }),
  ]);
  expect(await user.say(`/frontier:delegate --model small --timeout-ms=45000 ${task}`)).toBe(
    "Done.",
  );
  expect(user.model.requests).toHaveLength(2);
  expect(user.asked[1].last).toMatch(/^The port is 8080/);
  expect(user.backend.requests[0].last).toContain(task);
  expect(await user.jobs()).toMatchObject([{ write: false, timeoutMs: 45_000 }]);
  expect(existsSync(join(user.workspace, "ran"))).toBe(false);
});

test("/frontier:consult passes its question and flags as typed", async (context) => {
  const user = await makeHostUser(context, addClaude, [
    call(`${TOOL}consult_advisor`, { question: "as typed" }),
  ]);
  await user.say('/frontier:consult --file a.txt --context "tried twice" Is `this` safe?');
  const { last } = user.model.requests.find(({ tools }) => tools.length === 0);
  for (const piece of ["Is `this` safe?", "tried twice", "old"]) expect(last).toContain(piece);
});

test("a typed --file may lie anywhere, and a file that the model adds may not", async (context) => {
  const outside = join(ROOT, "LICENSE");
  const user = await makeHostUser(context, addClaude, [
    call(`${TOOL}delegate`, { task: "as typed", files: [outside] }),
  ]);
  // Else a checkout in the temporary folder is within the model's reach.
  user.env.TMPDIR = makeFolder();
  await user.say("/frontier:delegate Which licence?");
  expect(user.backend.requests).toEqual([]);
  await user.say(`/frontier:delegate --file "${outside}" Which licence?`);
  expect(user.asked.at(-1).last).toMatch(/^The port is 8080/);
  expect(user.backend.requests[0].raw).toContain("MIT License");
});

test("plan mode changes no file", async (context) => {
  const user = await makeHostUser(
    context,
    addClaude,
    [call(`${TOOL}delegate`, { task: "as typed" })],
    EDIT,
  );
  const typed = '/frontier:delegate --write --verify "grep -q new a.txt" Change it';
  await user.say(typed, "--permission-mode", "plan");
  expect(user.asked.at(-1).last).toMatch(/^Cannot call .* plan mode/);

  // Should Claude Code ever let the call through, the hook's note still holds the patch back.
  const tool_input = { task: "Change it", write: true, verify: "grep -q new a.txt" };
  const event = {
    hook_event_name: "PreToolUse",
    permission_mode: "plan",
    session_id: "s",
    cwd: user.workspace,
  };
  const input = JSON.stringify({
    ...event,
    tool_name: `${TOOL}delegate`,
    tool_use_id: "t",
    tool_input,
  });
  const hook = await succeed(
    user.run(process.execPath, [join(PLUGIN, LAUNCHER), "hook"], { stdin: "pipe", input }),
  );
  const { updatedInput } = JSON.parse(hook).hookSpecificOutput;
  const result = await (await connect(user)).call("delegate", updatedInput, {
    _meta: { "claudecode/toolUseId": "t" },
  });
  expect(result.text).toMatch(/Not applied: .*read-only/);
  expect(user.read()).toBe("old\n");
  await user.say(typed);
  expect(user.read()).toBe("new\n");
});

test("the commands for jobs and patches need no model request", async (context) => {
  const user = await makeHostUser(context, addClaude, [], EDIT);
  const { jobId } = await user.json(["delegate", "Change it", "--write", "--no-apply"]);
  const ask = converse(user);
  for (const [typed, shown, file = "old\n"] of [
    ["status", `${jobId}  completed, not applied`],
    [`result ${jobId}`, "Changed it."],
    [`cancel ${jobId}`, "had already completed"],
    ["usage", "local"],
    [`diff ${jobId}`, "+new"],
    [`apply ${jobId}`, "Applied the patch", "new\n"],
    [`undo ${jobId}`, "Took back the patch"],
    ["setup", "sandbox"],
    ["status $(date)", "frontier status"],
    ["delegate --wrte fix it", "Cannot read --wrte"],
    ['delegate --write --verify "npm test fix it', "Cannot read --verify"],
    ["delegate", "Give the task"],
  ]) {
    expect((await ask(`/frontier:${typed}`)).result).toContain(shown);
    expect(user.read()).toBe(file);
  }
  expect(user.model.requests).toEqual([]);
});

test("/frontier:trust grants only what it has shown, and the model can invoke no such command", async (context) => {
  const names = ["trust", "apply", "undo", "diff"];
  const user = await makeHostUser(
    context,
    addClaude,
    names.map((name) => call("Skill", { skill: `frontier:${name}` })),
  );
  const ask = (usdPerDay) =>
    writeFiles(user.workspace, {
      "frontier.config.json": JSON.stringify({ advisor: { usdPerDay } }),
    });
  const isTrusted = async () => (await user.json(["trust"])).trusted;
  ask(50);
  const shown = await user.say("/frontier:trust --yes");
  expect(shown).toContain("advisor.usdPerDay: 50");
  const [agree] = /\/frontier:trust \w+/.exec(shown);
  ask(500);
  expect(await user.say(agree)).toContain("Nothing is trusted yet");
  await user.say("Go.", "--allowedTools", "Skill");
  expect(user.asked.slice(1).map(({ last }) => last)).toEqual(
    names.map(() => expect.stringContaining("disable-model-invocation")),
  );
  expect(await isTrusted()).toBe(false);
  ask(50);
  await user.say(agree);
  expect(await isTrusted()).toBe(true);
});

test("a job belongs to the new session after /clear", async (context) => {
  const user = await makeHostUser(context, addClaude, [call(`${TOOL}delegate`, { task: "Port?" })]);
  const ask = converse(user, "--allowedTools", `${TOOL}delegate`);
  const sessions = [await ask("Go."), await ask("/clear"), await ask("Go.")].map(
    ({ session_id }) => session_id,
  );
  expect(sessions[2]).not.toBe(sessions[0]);
  expect((await user.jobs()).map(({ session }) => session)).toEqual([sessions[2], sessions[0]]);
});

test("the frontier-worker agent has the delegate tool and no other", async (context) => {
  const user = await makeHostUser(context, addClaude, [call(`${TOOL}delegate`, { task: "Port?" })]);
  await user.say("Go.", "--agent", "frontier:frontier-worker", "--allowedTools", `${TOOL}delegate`);
  expect(user.asked[1].tools.filter((name) => !name.endsWith("Placeholder"))).toEqual([
    `${TOOL}delegate`,
  ]);
  expect(user.asked[1].last).toMatch(/^The port is 8080/);
});
