// Answers a host's MCP handshake at once, with or without the package, and starts the real server
// on the first call.
import { spawn } from "node:child_process";
import { join } from "node:path";
import { getPackage } from "./package.mjs";
import { LISTING, PLUGIN } from "./source.mjs";

const { tools, ...greeting } = LISTING;
const PROTOCOLS = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const REPLAYED = "frontier-handshake";

/**
 * Serves stdio until it closes. A failed install is a call's result, and the next call tries again.
 * @param {string[]} args
 */
export async function standIn(args) {
  // Codex starts a server in the plugin's folder, and replaces that folder when it refreshes the
  // marketplace.
  if (process.cwd() === PLUGIN) process.chdir("/");
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => process.exit());
  /** @type {string[]} */
  const handshake = [];
  /** @type {Promise<NodeJS.WritableStream> | undefined} */
  let server;
  // This only gets a head start: a call that finds no package installs it, and reports any failure.
  const early = getPackage().catch(() => {});
  for await (const line of readLines(process.stdin)) {
    const { id, method, params } = parseMessage(line);
    const reply = (/** @type {object} */ answer) =>
      console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
    if (method === "initialize") {
      handshake.push(JSON.stringify({ jsonrpc: "2.0", id: REPLAYED, method, params }));
      const protocolVersion =
        PROTOCOLS.find((known) => known === params.protocolVersion) ?? PROTOCOLS[0];
      reply({ result: { ...greeting, protocolVersion } });
    } else if (method === "notifications/initialized") handshake.push(line);
    else if (method === "tools/list" || method === "ping")
      reply({ result: method === "ping" ? {} : { tools } });
    else if (method === "tools/call" || !method || id === undefined) {
      if (method === "tools/call")
        server ??= early.then(getPackage).then((at) => start(at, args, handshake));
      server?.then(
        (input) => input.write(`${line}\n`),
        ({ message: text }) => {
          server = undefined;
          if (method === "tools/call")
            reply({ result: { content: [{ type: "text", text }], isError: true } });
        },
      );
    } else reply({ error: { code: -32601, message: "Method not found" } });
  }
  process.exit();
}

/** @param {string} folder @param {string[]} args @param {string[]} handshake */
async function start(folder, args, handshake) {
  const program = [join(folder, "dist/frontier.mjs"), "mcp", ...args];
  const server = spawn(process.execPath, program, { stdio: ["pipe", "pipe", "inherit"] });
  server.once("close", (code) => process.exit(code ?? 1));
  server.stdin.on("error", () => {}).write(`${handshake.join("\n")}\n`);
  const lines = readLines(server.stdout);
  // The host has had its answer to the handshake.
  await lines.next();
  void (async () => {
    for await (const line of lines) console.log(line);
  })();
  return server.stdin;
}

/** @param {string} line */
function parseMessage(line) {
  try {
    return JSON.parse(line) ?? {};
  } catch {
    // One bad line must not end the session's tools. The real server passes over it too.
    return {};
  }
}

/**
 * Not `readline`, which also splits at U+2028, and JSON may hold that.
 * @param {import("node:stream").Readable} stream
 */
async function* readLines(stream) {
  let rest = "";
  for await (const chunk of stream.setEncoding("utf8")) {
    const lines = (rest + chunk).split("\n");
    rest = lines.pop() ?? "";
    yield* lines.filter((line) => line.trim());
  }
}
