import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { execa } from "execa";
import { ROOT } from "../support/programs.ts";
import { getModel, getProgram, MODELS } from "./model.ts";

export interface LiveServer {
  origin: string;
  /** All that the server has printed. */
  log: () => string;
  stop: () => Promise<void>;
}

export const WINDOW = 4096;

// On a busy machine, threads that spin while they wait for each other are far slower than one.
const THREADS = process.env.FRONTIER_TEST_THREADS ?? "1";

/** A real Ollama that has one model, `smollm3`, with greedy decoding. */
export async function startOllama(home: string): Promise<LiveServer> {
  const [model, ollama, port] = [
    await getModel(),
    await getProgram("ollama", "ollama"),
    await findPort(),
  ];
  const env = {
    HOME: home,
    OLLAMA_HOST: `127.0.0.1:${port}`,
    OLLAMA_MODELS: join(MODELS, "ollama"),
    OLLAMA_CONTEXT_LENGTH: `${WINDOW}`,
    OLLAMA_NO_CLOUD: "1",
    // Only then does it log that it dropped whole messages.
    OLLAMA_DEBUG: "1",
  };
  const settings = readFileSync(join(ROOT, "conformance/live/Modelfile"), "utf8");
  writeFileSync(
    join(home, "Modelfile"),
    `FROM ${model}\n${settings}PARAMETER num_thread ${THREADS}\n`,
  );
  const server = await start(ollama, ["serve"], env, port, "/api/version");
  try {
    await execa(ollama, ["create", "smollm3"], { cwd: home, env, extendEnv: false });
    return server;
  } catch (error) {
    await server.stop();
    throw error;
  }
}

/** A real llama.cpp server with the same model. */
export async function startLlamaCpp(home: string): Promise<LiveServer> {
  const [model, program, port] = [
    await getModel(),
    await getProgram("llama.cpp", "llama-server"),
    await findPort(),
  ];
  const template = join(ROOT, "conformance/live/template.jinja");
  const flags = `--host 127.0.0.1 --port ${port} -c ${WINDOW} -np 1 -t ${THREADS} --top-k 1`.split(
    " ",
  );
  return start(
    program,
    ["-m", model, "--chat-template-file", template, ...flags],
    { HOME: home },
    port,
    "/health",
  );
}

async function start(
  program: string,
  args: string[],
  env: object,
  port: number,
  route: string,
): Promise<LiveServer> {
  const origin = `http://127.0.0.1:${port}`;
  const options = {
    env: { PATH: "/usr/bin:/bin", ...env },
    extendEnv: false,
    all: true,
    buffer: false,
    reject: false,
  };
  const child = execa("nice", ["-n", "15", program, ...args], options);
  let log = "";
  child.all.on("data", (chunk) => {
    log += chunk;
  });
  while (!(await fetch(origin + route).catch(() => undefined))?.ok) {
    if (await Promise.race([child, setTimeout(200)]))
      throw new Error(`${program} ended before it was ready:\n${log}`);
  }
  const stop = async () => {
    child.kill();
    await child;
  };
  return { origin, log: () => log, stop };
}

async function findPort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
