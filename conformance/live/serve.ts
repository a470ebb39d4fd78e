// Serves the live tests' model until interrupted, and prints the `npm run eval` command for it.
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startLlamaCpp, startOllama } from "./servers.ts";

const SERVERS = { "llama.cpp": startLlamaCpp, ollama: startOllama };
const WINDOW = 8192;

const [name = "llama.cpp", ...rest] = process.argv.slice(2);
if (!Object.hasOwn(SERVERS, name) || rest.length > 0) {
  console.error("Usage: npx tsx conformance/live/serve.ts [llama.cpp|ollama]");
  process.exit(1);
}

const home = mkdtempSync(join(tmpdir(), "frontier-serve-"));
try {
  const server = await SERVERS[name](home, { window: WINDOW });
  const config = {
    baseUrl: `${server.origin}/v1`,
    contextWindow: WINDOW,
    worker: { maxTurns: 5, attempts: 2, timeoutMs: 600_000 },
  };
  const configPath = join(home, "local.json");
  writeFileSync(configPath, JSON.stringify(config));
  // Ollama runs the model in another process, so its own processor time says nothing.
  const pidFlag = name === "ollama" ? "" : ` --server-pid ${server.pid}`;
  console.error(`${name} is at ${server.origin}, and logs to ${join(home, "server.log")}.`);
  console.log(`npm run eval -- --local ${configPath}${pidFlag}`);
  await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
  await server.stop();
} finally {
  rmSync(home, { recursive: true });
}
