import { once } from "node:events";
import { closeSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { execa } from "execa";
import { ROOT } from "../support/programs.ts";
import { getModel, MODELS } from "./model.ts";
import { getNativeCpuLibrary, getProgram } from "./programs.ts";

export interface LiveServer {
  origin: string;
  pid: number;
  /** All that the server has printed. It is also in `server.log` in the server's home. */
  log: () => string;
  stop: () => Promise<void>;
}

interface Launch {
  program: string;
  args: string[];
  env: Record<string, string>;
  home: string;
  port: number;
  /** The route that answers once the server is ready. */
  readyRoute: string;
}

export const WINDOW = 4096;

// On a busy machine, threads that spin while they wait for each other are far slower than one.
const THREADS = process.env.FRONTIER_TEST_THREADS ?? "1";

/** A real Ollama that has one model, `smollm3`, whose own temperature is 0. */
export async function startOllama(home: string, { window = WINDOW } = {}): Promise<LiveServer> {
  const model = await getModel();
  const program = await getProgram("ollama", "ollama");
  const port = await findPort();
  const env = {
    HOME: home,
    OLLAMA_HOST: `127.0.0.1:${port}`,
    OLLAMA_MODELS: join(MODELS, "ollama"),
    OLLAMA_CONTEXT_LENGTH: `${window}`,
    OLLAMA_NO_CLOUD: "1",
    // Only then does it log that it dropped whole messages.
    OLLAMA_DEBUG: "1",
  };
  const settings = readFileSync(join(ROOT, "conformance/live/Modelfile"), "utf8");
  const modelfile = `FROM ${model}\n${settings}PARAMETER num_thread ${THREADS}\n`;
  writeFileSync(join(home, "Modelfile"), modelfile);
  const readyRoute = "/api/version";
  const server = await start({ program, args: ["serve"], env, home, port, readyRoute });
  try {
    await execa(program, ["create", "smollm3"], { cwd: home, env, extendEnv: false });
    return server;
  } catch (error) {
    await server.stop();
    throw error;
  }
}

/**
 * A real llama.cpp server with the same model, which is greedy unless a request sets a temperature.
 * It has one slot. With `defaultSlots` it has llama.cpp's own four, which share the one window.
 */
export async function startLlamaCpp(
  home: string,
  { window = WINDOW, defaultSlots = false } = {},
): Promise<LiveServer> {
  const model = await getModel();
  const program = await getProgram("llama.cpp", "llama-server");
  const port = await findPort();
  const args = [
    ...["--model", model, "--alias", "smollm3"],
    ...["--chat-template-file", join(ROOT, "conformance/live/template.jinja")],
    ...["--host", "127.0.0.1", "--port", `${port}`],
    ...["--ctx-size", `${window}`, "--threads", THREADS, "--temp", "0"],
    ...(defaultSlots ? [] : ["--parallel", "1"]),
  ];
  const env = {
    HOME: home,
    // The program's own search path wins over LD_LIBRARY_PATH, so the library has to be preloaded.
    LD_PRELOAD: await getNativeCpuLibrary(),
    // The package also links Intel's maths library, which would otherwise use every core.
    MKL_NUM_THREADS: THREADS,
  };
  return start({ program, args, env, home, port, readyRoute: "/health" });
}

async function start({ program, args, env, home, port, readyRoute }: Launch): Promise<LiveServer> {
  const origin = `http://127.0.0.1:${port}`;
  const logPath = join(home, "server.log");
  const logFile = openSync(logPath, "w");
  const child = execa(program, args, {
    env: { PATH: "/usr/bin:/bin", ...env },
    extendEnv: false,
    stdio: ["ignore", logFile, logFile],
    reject: false,
  });
  closeSync(logFile);
  const log = () => readFileSync(logPath, "utf8");
  while (!(await answers(origin + readyRoute))) {
    const ended = await Promise.race([child, setTimeout(200)]);
    if (ended) throw new Error(`${program} ended before it was ready:\n${log()}`);
  }
  const stop = async () => {
    child.kill();
    await child;
  };
  return { origin, pid: child.pid, log, stop };
}

async function answers(url: string): Promise<boolean> {
  // The connection is refused until the server listens.
  const response = await fetch(url).catch(() => undefined);
  return response?.ok ?? false;
}

async function findPort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
