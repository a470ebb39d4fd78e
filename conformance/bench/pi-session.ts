// Real pi for the benchmarks, with one package installed and a scripted model.
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { listFolder, unlessMissing } from "../../adapter/base/disk.ts";
import { writeFiles } from "../support/folders.ts";
import { makeBenchUser } from "./measure.ts";

const PROGRAMS =
  process.env.FRONTIER_TEST_PROGRAMS ?? join(homedir(), ".cache/frontier-test-programs");
export const [NODE_24, PI] = ["node24/bin/node", "hosts/node_modules/.bin/pi"].map((path) =>
  join(PROGRAMS, path),
);

/** A user whose pi has `packages` and nothing else. */
export function makePiUser(server, packages, config) {
  if (!existsSync(PI) || !existsSync(NODE_24))
    throw new Error("pi 1.11 or Node 24 is absent; CONTRIBUTING.md says how to get them.");
  const user = makeBenchUser(server, config);
  const scripted = {
    baseUrl: server.baseUrl,
    api: "openai-completions",
    apiKey: "none",
    models: [{ id: "small", contextWindow: 1e6 }],
  };
  writeFiles(user.home, {
    ".pi/agent/models.json": JSON.stringify({ providers: { scripted } }),
    ".pi/agent/settings.json": JSON.stringify({
      defaultProvider: "scripted",
      defaultModel: "small",
      packages,
    }),
  });
  return {
    ...user,
    env: { ...user.env, PATH: `${join(NODE_24, "..")}:${join(PI, "..")}:/usr/bin:/bin` },
  };
}

/** Starts pi in RPC mode. `prompt` gives each tool call's result and the time from its start to its end. */
export function startPi({ cwd, env }) {
  const child = spawn(NODE_24, [PI, "--mode", "rpc"], {
    cwd,
    env,
    stdio: ["pipe", "pipe", "ignore"],
  });
  const events = new EventEmitter();
  const started = new Map();
  let calls = [];
  createInterface({ input: child.stdout }).on("line", (line) => {
    const now = performance.now();
    const event = JSON.parse(line);
    if (event.type === "tool_execution_start") started.set(event.toolCallId, now);
    if (event.type === "tool_execution_end")
      calls.push({
        ms: now - started.get(event.toolCallId),
        text: JSON.stringify(event.result.content),
        isError: event.isError,
      });
    if (event.type === "agent_settled") events.emit("settled");
  });
  return {
    pid: child.pid,
    async prompt(message) {
      calls = [];
      child.stdin.write(`${JSON.stringify({ type: "prompt", message })}\n`);
      await once(events, "settled", { signal: AbortSignal.timeout(120_000) });
      return calls;
    },
    async close() {
      child.stdin.end();
      const timer = setTimeout(() => child.kill("SIGKILL"), 5000);
      await once(child, "exit");
      clearTimeout(timer);
    },
  };
}

/** The memory of a process in MB, with shared pages divided among their users. Linux only. */
export function memoryOf(pid, field = "Pss") {
  return (
    Number(new RegExp(`^${field}: +(\\d+)`, "m").exec(readProc(`${pid}/smaps_rollup`))?.[1] ?? 0) /
    1024
  );
}

/** A process and all that it started. */
export function familyOf(pid) {
  const children = listFolder(`/proc/${pid}/task`).flatMap((task) =>
    readProc(`${pid}/task/${task}/children`).split(" "),
  );
  return [pid, ...children.filter(Boolean).flatMap(familyOf)];
}

// A process may end while it is being looked at.
function readProc(path) {
  return unlessMissing(() => readFileSync(`/proc/${path}`, "utf8")) ?? "";
}
