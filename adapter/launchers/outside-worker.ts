import { isAbsolute, join, relative } from "node:path";
import { FrontierError } from "../base/errors.ts";
import { isInside } from "../base/root.ts";
import type { Run } from "../jobs/plan.ts";
import type { Tool } from "../models/chat.ts";
import type { Relay } from "./relay.ts";
import { type Launch, supervise } from "./supervise.ts";
import type { Workbench, Worker } from "./worker.ts";

/** How one harness's API spells the three things that pass through the relay. */
export interface Dialect<Body> {
  toolsIn: (request: Body) => Tool[];
  toEvents: (call: { id: string; name: string; arguments: string }) => object[];
  outputIn: (request: Body, callId: string) => string | undefined;
}

/** Starts pi or Codex against `relay`. Each call of the model is passed to it in turn, and its output passed back. */
export async function startOutsideWorker<Body>(
  run: Run,
  relay: Relay<Body>,
  dialect: Dialect<Body>,
  launch: Launch,
): Promise<Required<Omit<Worker, "systemPrompt">>> {
  const worker = supervise(run, launch);
  const stop = () => {
    relay.close();
    return worker.stop();
  };
  const next = async () => {
    const request = await Promise.race([relay.next(), worker.ended]);
    run.signal.throwIfAborted();
    if (request) return request;
    throw new FrontierError(
      "worker_died",
      `${run.harness} stopped before the job was done. Run \`frontier setup\` to test it. It said: ${worker.said()}`,
    );
  };
  let calls = 0;
  const runCall: Worker["run"] = async (name, args) => {
    const id = `call_${++calls}`;
    relay.answer(dialect.toEvents({ id, name, arguments: JSON.stringify(args) }));
    return dialect.outputIn(await next(), id) ?? "The call gave no output.";
  };
  try {
    return { tools: dialect.toolsIn(await next()), run: runCall, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** The text in a tool's output, which either API may give as a list of parts. */
export function textOf(output: string | { text?: string }[] | undefined): string | undefined {
  return Array.isArray(output) ? output.map(({ text }) => text ?? "").join("") : output;
}

/** A task may name files by the workspace's own path. In a write job, that means the copy's. */
export function toCopy({ caller: { workspace } }: Run, { copy }: Workbench, path: string): string {
  const isOriginal = copy && isAbsolute(path) && !isInside(copy, path) && isInside(workspace, path);
  return isOriginal ? join(copy, relative(workspace, path)) : path;
}
