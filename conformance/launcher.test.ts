// The plugin's launcher, away from any host.
import { cpSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { git, makeFolder, makeRepository, writeFiles } from "./support/folders.ts";
import { addNpm, commitWorkingTree, connect, LAUNCHER, PLUGIN, serveGit } from "./support/hosts.ts";
import { makeUser, serve } from "./support/user.ts";

const until = (read) => expect.poll(read, { timeout: 30_000 });

function copyPlugin() {
  const folder = join(makeFolder(), "plugins/cache/market/frontier/1");
  cpSync(PLUGIN, folder, { recursive: true });
  return join(folder, LAUNCHER);
}

test("the handshake does not wait for the install, which survives a kill and is shared", {
  timeout: 180_000,
}, async (context) => {
  const source = commitWorkingTree();
  const manifest = JSON.parse(readFileSync(join(source, "package.json"), "utf8"));
  writeFiles(source, {
    "package.json": JSON.stringify({ ...manifest, version: "99.0.0" }, null, 2),
  });
  git(source, "commit", "-qam", "Move on to a version that the plugin is not");
  const env = { FRONTIER_SOURCE: await serveGit(source) };
  const user = addNpm(
    context,
    makeUser({ backend: await serve((seen) => `Got ${seen.last.slice(-3)}`), env }),
  );
  const launcher = copyPlugin();
  const installs = () => readFileSync(join(user.home, "npm.log"), "utf8");
  writeFiles(user.home, { "npm.hold": "", "npm.log": "" });

  const killed = user.run(process.execPath, [launcher, "status"], { detached: true });
  await until(installs).toBe("ci\n");
  process.kill(-killed.pid, "SIGKILL");
  await killed;

  const { client, call, errors } = await connect(user, { args: [launcher, "mcp"] });
  expect(await client.listTools()).toEqual(await (await connect(user)).client.listTools());
  await until(installs).toBe("ci\nci\n");
  const second = user.run(process.execPath, [launcher, "--version"]);
  const calling = call("delegate", { task: "a\u2028b" });
  rmSync(join(user.home, "npm.hold"));
  expect((await calling).text).toMatch(/^Got a\u2028b/);
  expect((await second).stdout).toBe(manifest.version);
  expect([installs(), errors]).toEqual(["ci\nci\n", []]);
  expect(readdirSync(join(user.state, "packages"))).toEqual([expect.not.stringContaining("draft")]);
});

test("a source that is not Frontier is never built, and each call says what to do", async (context) => {
  const foreign = makeRepository({ "package.json": '{"name":"other"}', "scripts/build.mjs": "" });
  const user = addNpm(context, makeUser({ env: { FRONTIER_SOURCE: foreign } }));
  const { call } = await connect(user, { args: [copyPlugin(), "mcp"] });
  const failure = {
    text: expect.stringMatching(/could not be installed.*\n.*FRONTIER_SOURCE/),
    isError: true,
  };
  expect(await call("delegate", { task: "One" })).toEqual(failure);
  expect(await call("delegate", { task: "Two" })).toEqual(failure);
  expect(existsSync(join(user.home, "npm.log"))).toBe(false);
});

test("a line that is no message is passed over", async () => {
  const input = 'oops\nnull\n{"jsonrpc":"2.0","id":1,"method":"ping"}\n';
  const { stdout } = await makeUser().run(process.execPath, [join(PLUGIN, LAUNCHER), "mcp"], {
    stdin: "pipe",
    input,
  });
  expect(stdout.split("\n").at(-1)).toBe('{"jsonrpc":"2.0","id":1,"result":{}}');
});

test("callers of the older companion keep working", async () => {
  const user = makeUser({
    backend: await serve(["Done."]),
    env: { FRONTIER_COMPANION_SESSION_ID: "old" },
  });
  const run = async (...args) =>
    (await user.run(process.execPath, [join(PLUGIN, LAUNCHER), ...args])).stdout;
  const job = JSON.parse(
    await run("task", "--json=true", "--write=false", "-m", "small", "--", "--write=true"),
  );
  expect(job).toMatchObject({
    status: "completed",
    finalMessage: "Done.",
    session: "old",
    summary: "--write=true",
  });
  expect(await run("result", "")).toBe("Done.");
  expect(JSON.parse(await run("status", `${job.jobId} --json`)).jobId).toBe(job.jobId);
  expect(await run("cancel", job.jobId)).toContain("had already completed");
  expect(JSON.parse(await run("setup", " --json "))).toHaveProperty("nextSteps");
  expect(await run("audit", "--help")).toContain("frontier-audit run");
});
