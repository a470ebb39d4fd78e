import { existsSync, rmSync } from "node:fs";
import { Refusal } from "../base/errors.ts";
import { statePath, writeRecord } from "../state/files.ts";
import { HALTED } from "./decide.ts";

const POLL_MS = 200;

/** Stops new consults and delegations at once, and running ones as soon as they look. */
export function halt(): void {
  writeRecord(haltPath(), { at: new Date().toISOString() });
}

/** Ends a halt. */
export function liftHalt(): void {
  rmSync(haltPath(), { force: true });
}

/** Whether a halt is on. The file's presence is the halt, whatever it holds. */
export function isHalted(): boolean {
  return existsSync(haltPath());
}

/** Ends a piece of work, with the first reason that comes. */
export interface Stopper {
  signal: AbortSignal;
  stop: (reason: Error) => void;
}

/**
 * Runs `work` with a signal that aborts on a halt. It also aborts, with `watch.cancelled` as the
 * reason, when `watch.signal` does or when `watch.isCancelled` says so.
 */
export async function underHalt<T>(
  watch: { signal: AbortSignal | undefined; cancelled: Error; isCancelled?: () => boolean },
  work: (stopper: Stopper) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const stop = (reason: Error) => controller.abort(reason);
  const cancel = () => stop(watch.cancelled);
  const poll = () => {
    if (isHalted()) stop(new Refusal(HALTED.code, HALTED.message));
    else if (watch.isCancelled?.()) cancel();
  };
  const timer = setInterval(poll, POLL_MS);
  if (watch.signal?.aborted) cancel();
  watch.signal?.addEventListener("abort", cancel);
  try {
    return await work({ signal: controller.signal, stop });
  } finally {
    clearInterval(timer);
    watch.signal?.removeEventListener("abort", cancel);
  }
}

function haltPath(): string {
  return statePath("halt.json");
}
