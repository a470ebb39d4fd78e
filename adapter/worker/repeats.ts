import { FrontierError } from "../base/errors.ts";
import { formatExcerpt } from "../base/format.ts";

const WARN_AT_COUNT = 3;

/** Notices a call that keeps coming round with no new call in between. */
export class RepeatWatch {
  readonly #counts = new Map<string, number>();
  #warnedInTurn: number | undefined;

  /** Gives a warning the first time that a call comes too often. Throws if it goes on after that. */
  see(call: string, turn: number): string | undefined {
    if (!this.#counts.has(call)) {
      for (const seen of this.#counts.keys()) this.#counts.set(seen, 1);
    }
    const count = (this.#counts.get(call) ?? 0) + 1;
    this.#counts.set(call, count);
    if (this.#warnedInTurn === undefined) {
      if (count < WARN_AT_COUNT) return undefined;
      this.#warnedInTurn = turn;
      return `[You have made this call ${count} times. Do something else, or answer now.]`;
    }
    if (turn === this.#warnedInTurn || count <= WARN_AT_COUNT) return undefined;
    throw new FrontierError(
      "loop",
      `The worker kept repeating ${formatExcerpt(call, 100)}, even after a warning. Narrow the task, or use a stronger model.`,
    );
  }
}
