import type { Input } from "../digest/input.ts";
import type { Backend } from "../models/resolve.ts";
import { inQueue } from "../state/queue.ts";
import type { Emit } from "./events.ts";
import type { WorkerModel } from "./model.ts";
import { answerInParts, saysNothing } from "./parts.ts";
import { readReply } from "./read-reply.ts";
import { slipFailure } from "./slips.ts";

interface Setting {
  model: WorkerModel;
  backend: Pick<Backend, "queue" | "concurrency">;
  deadlineAt: number;
  signal: AbortSignal;
  emit: Emit;
}

/** The role markers around the one message of a request. */
const FRAME_TOKENS = 16;

/** Asks the model about each part of an input that does not fit its window. */
export function readInParts(
  task: string,
  input: Input,
  { model, backend, deadlineAt, signal, emit }: Setting,
): ReturnType<typeof answerInParts> {
  const inFreePlace = shareQueue(backend);
  const ask = async (content: string) => {
    const messages = [{ role: "user", content } as const];
    const reply = await inFreePlace(() => model.ask({ messages, tools: [], signal }));
    const reading = readReply(reply, []);
    if (reading.kind === "slip") throw slipFailure(reading.slip);
    if (reading.kind === "calls") throw slipFailure("badCall");
    if (!saysNothing(reading.text)) emit({ type: "partial", text: reading.text });
    return reading.text;
  };
  return answerInParts(task, input, {
    ask,
    concurrency: backend.concurrency,
    budgetTokens: () => model.roomTokens() - FRAME_TOKENS,
    deadlineAt,
    signal,
    onProgress: (done, total) => {
      emit({ type: "step", text: `part ${Math.min(done + 1, total)} of ${total}` });
    },
  });
}

/** Each request takes the job's own place or a free one in the queue, whichever comes first. */
function shareQueue(backend: Setting["backend"]): <T>(work: () => Promise<T>) => Promise<T> {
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
      setImmediate(() => {
        if (claimed.signal.aborted) return;
        const turn = { places: backend.concurrency, signal: claimed.signal };
        // Losing the race aborts this wait, and the job's own place always serves in the end.
        inQueue(backend.queue, turn, claim).catch(() => {});
      });
    });
}
