// Real hosts and a real MCP client, and this working tree as a Git repository for them to install from.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished } from "vitest";
import { git, makeRepository, writeFiles } from "./folders.ts";
import { need, ROOT } from "./programs.ts";
import { call } from "./scripted-server.ts";
import { CLI } from "./user.ts";

export const PLUGIN = join(ROOT, "plugins/frontier");
export const LAUNCHER = "scripts/frontier-companion.mjs";

/** A new repository of the working tree as it is, with nothing built. */
export function commitWorkingTree() {
  const paths = git(ROOT, "ls-files", "-zco", "--exclude-standard").split("\0");
  const present = paths.filter((path) => path && existsSync(join(ROOT, path)));
  return makeRepository(
    Object.fromEntries(present.map((path) => [path, readFileSync(join(ROOT, path))])),
  );
}

/** Serves a repository on loopback until the test ends, and gives its URL. */
export async function serveGit(repository) {
  const server = createServer((request, response) => {
    const [path, query = ""] = request.url.split("?");
    const env = {
      ...{ PATH: process.env.PATH, GIT_PROJECT_ROOT: repository, GIT_HTTP_EXPORT_ALL: "1" },
      ...{
        PATH_INFO: path.replace("/frontier.git", "/.git"),
        QUERY_STRING: query,
        REQUEST_METHOD: request.method,
      },
      CONTENT_TYPE: request.headers["content-type"],
      HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
      GIT_PROTOCOL: request.headers["git-protocol"],
    };
    const backend = spawn("git", ["-c", "uploadpack.allowFilter=true", "http-backend"], { env });
    request.pipe(backend.stdin.on("error", () => {}));
    response.socket.write("HTTP/1.1 200 OK\r\nConnection: close\r\n");
    backend.stdout.pipe(response.socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/frontier.git`;
}

/**
 * Gives the user the real npm, which alone may reach this machine's registry. Each run is logged in `npm.log`, and
 * waits while `npm.hold` exists.
 */
export function addNpm(context, user) {
  const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;
  const settings = Object.entries(JSON.parse(process.env.FRONTIER_TEST_NPM)).map((pair) =>
    quote(pair.join("=")),
  );
  const quiet =
    "npm_config_prefer_offline=true npm_config_audit=false npm_config_update_notifier=false";
  const script = `#!/bin/sh
echo "$1" >> ${quote(join(user.home, "npm.log"))}
while [ -e ${quote(join(user.home, "npm.hold"))} ]; do sleep 0.1; done
exec env -u HTTPS_PROXY ${quiet} ${settings.join(" ")} ${quote(need(context, "npm"))} "$@"
`;
  writeFiles(user.bin, { npm: script });
  chmodSync(join(user.bin, "npm"), 0o755);
  return user;
}

/** Gives the user Claude Code on the scripted `model`, and a way to run it. */
export function addClaude(context, user, model) {
  user.install(context, "claude");
  Object.assign(user.env, {
    ANTHROPIC_BASE_URL: model.origin,
    ANTHROPIC_API_KEY: "dummy-anthropic-key",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    ...keepHome(model),
  });
  return (args, options?) => user.run(join(user.bin, "claude"), args, options);
}

/** Gives the user Codex on the scripted `model`, and a way to run it. */
export function addCodex(context, user, model) {
  user.install(context, "codex");
  const config = `# My own settings
model = "host-model"
model_provider = "scripted"
approval_policy = "never"
analytics.enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "${model.baseUrl}"
`;
  writeFiles(user.home, { ".codex/config.toml": config });
  Object.assign(user.env, keepHome(model));
  return (args) => user.run(join(user.bin, "codex"), args);
}

/** With plugins on, Codex looks for its maker's catalogue. The scripted server turns that away. */
function keepHome(server) {
  return { HTTPS_PROXY: server.origin, NO_PROXY: "127.0.0.1" };
}

/** Connects the official client to `frontier mcp`. `call` gives a result's text and error flag. */
export async function connect(
  user,
  { args = [CLI, "mcp"], name = "test", cwd = user.workspace, ...rest } = {},
) {
  const { roots, ...options } = rest;
  const client = new Client(
    { name, version: "1" },
    { capabilities: roots ? { roots: {} } : {}, ...options },
  );
  if (roots) client.setRequestHandler("roots/list", () => ({ roots }));
  const errors = [];
  client.onerror = (error) => errors.push(error);
  const transport = new StdioClientTransport({
    command: process.execPath,
    args,
    cwd,
    env: user.env,
  });
  await client.connect(transport);
  onTestFinished(() => client.close());
  async function call(name, args, { _meta, ...options } = {}) {
    const { content, isError, structuredContent } = await client.callTool(
      { name, arguments: args, _meta },
      options,
    );
    return {
      text: content.map(({ text }) => text).join("\n"),
      isError,
      ...(structuredContent && { structuredContent }),
    };
  }
  return { client, call, errors, pid: transport.pid };
}

/** The output of a program that must exit with 0. */
export async function succeed(running) {
  const { exitCode, stdout, stderr } = await running;
  expect(exitCode, stdout + stderr).toBe(0);
  return stdout;
}

/** Plays `calls` to Frontier's tools as Codex's model. On a busy machine, Codex's first request can lack those tools. */
export function playInCodex(...calls) {
  return ({ tools, body }) => {
    if (!tools.includes("mcp__frontier")) return call("exec_command", { cmd: "sleep 1" });
    const [name, args] =
      calls[body.input.filter(({ namespace }) => namespace === "mcp__frontier").length] ?? [];
    return name ? { calls: [{ name, args, namespace: "mcp__frontier" }] } : "Done.";
  };
}
