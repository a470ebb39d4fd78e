import { expect, test } from "vitest";
import { findPrice, toUsage, worstCase } from "./prices.ts";

test.for([
  ["claude-opus-4-6", 5, 25, 0.5, 6.25],
  ["claude-sonnet-4-6", 3, 15, 0.3, 3.75],
  ["claude-sonnet-5", 2, 10, 0.2, 2.5],
  ["claude-sonnet-5-5", 2, 10, 0.1, 2.5],
  ["claude-haiku-5-5", 0.1, 0.5, 0.01, 0.125],
  ["claude-fable-5", 10, 50, 1, 12.5],
  ["claude-fable-5-1", 10, 50, 0.25, 12.5],
  ["anthropic/claude-haiku-4-5-20251001", 1, 5, 0.1, 1.25],
])("%s has its price", ([name, input, output, cacheRead, cacheWrite]) => {
  expect(findPrice(name)).toMatchObject({ input, output, cacheRead, cacheWrite });
});

test("a date is the only suffix that is ignored, and a configured price wins", () => {
  const own = { input: 7, output: 7 };
  expect(findPrice("gpt-4.1-2025-04-14")).toBe(findPrice("gpt-4.1"));
  expect(findPrice("claude-sonnet-5-9")).toBeUndefined();
  expect(findPrice("claude-haiku-4-5-20251001", { "claude-haiku-4-5": own })).toBe(own);
});

test("Haiku 5.5 costs five times as much above 100,000 input tokens, cached ones included", () => {
  const price = findPrice("claude-haiku-5-5");
  const cost = (counts) => toUsage({ outputTokens: 1000, ...counts }, price).costUsd;
  expect(cost({ inputTokens: 100_000 })).toBeCloseTo(0.0105, 9);
  expect(cost({ inputTokens: 200_000 })).toBeCloseTo(0.1025, 9);
  expect(cost({ inputTokens: 200_000, cacheReadTokens: 150_000 })).toBeCloseTo(0.035, 9);
});

test("the worst case writes the whole prompt to the cache, at the tier that its size reaches", () => {
  const counts = { inputTokens: 200_000, outputTokens: 1000 };
  expect(worstCase(counts, findPrice("claude-haiku-5-5")).costUsd).toBeCloseTo(0.1275, 9);
  expect(worstCase(counts, findPrice("gpt-4.1")).costUsd).toBeCloseTo(0.408, 9);
  expect(worstCase(counts, undefined)).toMatchObject({ ...counts, costUsd: null, estimated: true });
});
