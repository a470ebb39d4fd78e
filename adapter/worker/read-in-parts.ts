import { FrontierError, hasCode } from "../base/errors.ts";
import type { Input } from "../digest/input.ts";
import type { Run } from "../jobs/plan.ts";
import { howToWiden } from "../models/resolve.ts";
import { inQueue } from "../state/queue.ts";
import type { BackendClient } from "./client.ts";
import { answerInParts } from "./parts.ts";

/** Asks the job's backend about each part of an input that does not fit its window. */
export async function readInParts(
  run: Run,
  client: BackendClient,
  task: string,
  input: Input,
): ReturnType<typeof answerInParts> {
  const inLane = shareQueue(run);
  try {
    return await answerInParts(task, input, {
      ...run,
      concurrency: run.backend.concurrency,
      budgetTokens: () => client.roomTokens() - 16,
      onProgress: (done, total) =>
        run.log({ type: "step", text: `part ${Math.min(done + 1, total)} of ${total}` }),
      ask: async (content) => {
        const { text } = await inLane(() => client.send([{ role: "user", content }], 0, []));
        if (!/^\W*none\W*$/i.test(text)) run.log({ type: "partial", text });
        return text;
      },
    });
  } catch (error) {
    if (!hasCode(error, "window_too_small")) throw error;
    throw new FrontierError(
      "window_too_small",
      `${(error as Error).message} To do so, ${howToWiden(run.backend, client.capacity)}.`,
    );
  }
}

/** Each request takes the job's own place or a free one in the backend's queue, whichever comes first. */
function shareQueue({ backend }: Run): <T>(work: () => Promise<T>) => Promise<T> {
  let ownPlace: Promise<unknown> = Promise.resolve();
  return (work) =>
    new Promise((resolve, reject) => {
      const claimed = new AbortController();
      const claim = async () => {
        if (claimed.signal.aborted) return;
        claimed.abort();
        await work().then(resolve, reject);
      };
      ownPlace = ownPlace.then(claim);
      // Losing the race aborts this wait, and the job's own place always serves in the end.
      const queue = () =>
        inQueue(
          backend.queue,
          { places: backend.concurrency, signal: claimed.signal },
          claim,
        ).catch(() => {});
      setImmediate(() => claimed.signal.aborted || queue());
    });
}
