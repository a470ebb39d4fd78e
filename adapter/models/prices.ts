import type { Price } from "../../schemas/config.ts";
import type { Usage } from "../../schemas/ledger-entry.ts";
import type { TokenCounts } from "./reply.ts";

// US dollars per million tokens, as of 2026-12-21.
const OPUS_4 = { input: 5, output: 25, cacheRead: 0.5, cacheWrite: 6.25 };
const OPUS_5_5 = { input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5 };
const PRICES: Record<string, Price> = {
  "claude-opus-4-7": OPUS_4,
  "claude-opus-4-8": OPUS_4,
  "claude-opus-5": OPUS_4,
  "claude-opus-5-5": OPUS_5_5,
  "claude-opus-5-6": OPUS_5_5,
  "claude-fable-5-2": { input: 8, output: 40, cacheRead: 0.2, cacheWrite: 10 },
  "claude-sonnet-5-6": { input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5 },
  "gpt-4.1": { input: 2, output: 8, cacheRead: 0.5 },
  "gpt-6.1-terra": { input: 1, output: 5, cacheRead: 0.05, cacheWrite: 1.25 },
  "gpt-6.2-sol": { input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5 },
  "gpt-6.3-astra": { input: 8, output: 40, cacheRead: 0.4, cacheWrite: 10 },
};

/** The price of a local model. */
export const FREE: Price = { input: 0, output: 0 };

/** The usage of nothing. */
export const NO_USAGE: Usage = toUsage({}, FREE, false);

/** A model's price from the config, else from the table. The name may carry a `provider/` prefix. */
export function findPrice(name: string, configured: Record<string, Price> = {}): Price | undefined {
  const prices = new Map([...Object.entries(PRICES), ...Object.entries(configured)]);
  return prices.get(name) ?? prices.get(name.slice(name.indexOf("/") + 1));
}

/** Puts a cost on token counts. With no price the cost is `null`, never 0. */
export function toUsage(counts: TokenCounts, price: Price | undefined, estimated: boolean): Usage {
  const { inputTokens = 0, outputTokens = 0, cacheReadTokens = 0, cacheWriteTokens = 0 } = counts;
  const tokens = { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens };
  if (!price) return { ...tokens, costUsd: null, estimated };
  const micros =
    Math.max(0, inputTokens - cacheReadTokens - cacheWriteTokens) * price.input +
    cacheReadTokens * (price.cacheRead ?? price.input) +
    cacheWriteTokens * (price.cacheWrite ?? price.input) +
    outputTokens * price.output;
  return { ...tokens, costUsd: micros / 1e6, estimated };
}

/** The sum of two usages. */
export function addUsage(a: Usage, b: Usage): Usage {
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    cacheReadTokens: a.cacheReadTokens + b.cacheReadTokens,
    cacheWriteTokens: a.cacheWriteTokens + b.cacheWriteTokens,
    costUsd: a.costUsd === null || b.costUsd === null ? null : a.costUsd + b.costUsd,
    estimated: a.estimated || b.estimated,
  };
}

/** Prompt and completion together. */
export function tokensOf({ inputTokens, outputTokens }: Usage): number {
  return inputTokens + outputTokens;
}
