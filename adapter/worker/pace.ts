import { FrontierError } from "../base/errors.ts";

const FASTEST_REQUEST_MS = 100;
const RECENT_REQUESTS = 9;
const SAFETY_FACTOR = 1.5;

/** How long a model's requests take, and so how many more fit before a deadline. */
export class Pace {
  readonly #deadlineAt: number;
  readonly #tookMs: number[] = [];

  constructor(deadlineAt: number) {
    this.#deadlineAt = deadlineAt;
  }

  /** Learns from a request that was answered. */
  add(tookMs: number): void {
    this.#tookMs.push(tookMs);
  }

  /** Whether no request has been answered yet. */
  isUnknown(): boolean {
    return this.#tookMs.length === 0;
  }

  /** The median of recent requests. The first says nothing alone, as it may have loaded the model. */
  requestMs(): number {
    const recent = this.#tookMs.slice(-RECENT_REQUESTS).sort((one, other) => one - other);
    if (recent.length < 2) return FASTEST_REQUEST_MS;
    return recent[Math.floor((recent.length - 1) / 2)] as number;
  }

  /** The reason to stop, if this many more requests might pass the deadline. */
  lackOfTimeFor(requests: number): FrontierError | undefined {
    const endsAt = Date.now() + SAFETY_FACTOR * requests * this.requestMs();
    if (endsAt < this.#deadlineAt) return undefined;
    const next = "Raise worker.timeoutMs, or ask again about the rest.";
    return new FrontierError("timed_out", `The job ran out of time. ${next}`);
  }
}
