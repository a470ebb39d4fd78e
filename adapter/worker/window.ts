import { FrontierError } from "../base/errors.ts";
import { formatCount } from "../base/format.ts";
import { type Backend, type Capacity, howToWiden } from "../models/resolve.ts";

/** A quarter of the window is kept for the reply, up to this. */
const MOST_KEPT_FOR_REPLY = 32_768;
/** The most that a template adds to any prompt. */
const TEMPLATE_TOKENS = 256;
/** After an overflow, the next prompt is at most this share of the one that overflowed. */
const SHARE_AFTER_OVERFLOW = 0.7;
/** Our estimates run a little high, so a true count is rarely this far below one. */
const SUSPECT_SHORTFALL = 1.15;

/**
 * A model's window, in the tokens that we estimate. A server may count more than we do, so the room
 * shrinks as its counts and its overflows come in.
 */
export class ContextWindow {
  readonly #backend: Backend;
  #capacity: Capacity;
  /** The server's tokens for each one that we estimate. It only ever rises. */
  #density = 1;

  constructor(backend: Backend, capacity: Capacity) {
    this.#backend = backend;
    this.#capacity = capacity;
  }

  /** The most that a prompt may take, leaving room for the reply. */
  roomTokens(): number {
    return Math.floor((this.#capacity.contextWindow - this.#replyTokens()) / this.#density);
  }

  /** What the server will count for a prompt of this size. */
  countOf(size: number): number {
    return Math.ceil(size * this.#density);
  }

  /** The longest reply that is sure to fit after a prompt of this size. */
  spareTokens(size: number): number {
    // vLLM refuses a prompt and a cap that together pass the window, and may count more than we do.
    const spare = this.#capacity.contextWindow - 2 * this.countOf(size) - TEMPLATE_TOKENS;
    return Math.floor(Math.max(this.#replyTokens(), spare));
  }

  /** A server that drops part of a prompt still answers 200, and only its count gives it away. */
  wasTruncated(size: number, read: number): boolean {
    const { contextWindow, windowFrom } = this.#capacity;
    const canBeLarger = windowFrom !== "server";
    if (read >= contextWindow - 1 && !(canBeLarger && read > contextWindow)) return true;
    if (this.#backend.kind !== "ollama") return false;
    // Ollama drops the oldest messages until the rest just fit. Newer versions keep half a window.
    const justFits = read > contextWindow - this.#replyTokens() / 2;
    const keptHalf = Math.abs(read - contextWindow / 2) <= 4;
    return justFits || (size > contextWindow / 2 && (read < size / 3 || keptHalf));
  }

  /** Whether the count looks like a full window that is smaller than we were told. It may be chance. */
  mayBeSmaller(size: number, read: number): boolean {
    const isRound = read >= 2048 && Number.isInteger(Math.log2(read));
    return this.#capacity.windowFrom !== "server" && isRound && size > SUSPECT_SHORTFALL * read;
  }

  /** Learns from the server's count of a prompt that it read whole. */
  learnCount(size: number, read: number): void {
    // A short prompt's count is mostly the template's own.
    const isTelling = size > this.#capacity.contextWindow / 8;
    if (isTelling) this.#density = Math.max(this.#density, read / size);
  }

  /** Learns that a prompt of this size does not fit. */
  learnOverflow(size: number): void {
    // Another request may have shrunk the room further meanwhile.
    this.#density *= Math.max(1, this.roomTokens() / (SHARE_AFTER_OVERFLOW * size));
  }

  /** Learns the window that is really in force. */
  learnLimit(contextWindow: number): void {
    this.#capacity = { ...this.#capacity, contextWindow, windowFrom: "server" };
  }

  /** The setting that gives this model a larger window. */
  howToWiden(): string {
    return howToWiden(this.#backend, this.#capacity);
  }

  /** The error for a prompt that cannot be made to fit. */
  overflow(size: number): FrontierError {
    const needs = `The prompt needs about ${formatCount(this.countOf(size))} tokens and room for a reply`;
    const has = `the model's window is ${formatCount(this.#capacity.contextWindow)}`;
    const next = `Shorten the task and attach long text as a file, or ${this.howToWiden()}`;
    return new FrontierError("context_overflow", `${needs}, but ${has}. ${next}.`);
  }

  #replyTokens(): number {
    return Math.min(this.#capacity.contextWindow / 4, MOST_KEPT_FOR_REPLY);
  }
}
