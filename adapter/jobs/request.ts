import type { Harness } from "../../schemas/job.ts";
import { FrontierError, Refusal } from "../base/errors.ts";
import type { WaitOptions } from "./watch.ts";

/** With `waitMs`, the job runs in a process of its own, and one that takes longer is returned still running. */
export interface DelegateRequest extends WaitOptions {
  task: string;
  /** Paths, globs, or `path:10-80`. */
  files?: string[] | undefined;
  /** A file that holds piped input. It is attached as `stdin`. */
  piped?: string | undefined;
  write?: boolean | undefined;
  verify?: string | undefined;
  protect?: string[] | undefined;
  noApply?: boolean | undefined;
  advise?: boolean | undefined;
  background?: boolean | undefined;
  harness?: Harness | undefined;
  model?: string | undefined;
  /** An earlier job whose history the worker keeps. */
  resume?: string | undefined;
  timeoutMs?: number | undefined;
}

/** Rejects a request that cannot mean what it says. */
export function checkRequest({
  task,
  write,
  verify,
  protect,
  noApply,
  harness,
  timeoutMs,
}: DelegateRequest): void {
  const reject = (message: string) => {
    throw new FrontierError("bad_request", message);
  };
  if (process.env.FRONTIER_WORKER)
    throw new Refusal("nested_job", "A worker cannot delegate. Do the task yourself.");
  if (!task.trim()) reject("The task is empty. Say what the worker should do.");
  if (harness && !["reader", "pi", "codex"].includes(harness))
    reject(`"${harness}" is not a harness. Use reader, pi or codex.`);
  if (write && harness === "reader")
    reject("The reader harness cannot write. Use pi or codex, or name no harness.");
  if (!write && (verify?.trim() || protect?.length || noApply))
    reject("verify, protect and no-apply belong to a write job. Set write, or leave them out.");
  if (
    timeoutMs !== undefined &&
    !(Number.isInteger(timeoutMs) && timeoutMs >= 1000 && timeoutMs < 2 ** 31)
  ) {
    reject(`The timeout must be a whole number of milliseconds, from 1000 to ${2 ** 31 - 1}.`);
  }
}
