import fc from "fast-check";
import { expect, test } from "vitest";
import { estimateTokens, fittingLength } from "./tokens.ts";

// The counts are those of SmolLM2's tokenizer.
test.for([
  [
    "prose",
    "The worker reads the whole log and says which test failed first, and why it did.",
    18,
    1.4,
  ],
  [
    "code",
    "for (const row of rows) if (row.text.length > limit) throw new Error(row.name);",
    25,
    1.5,
  ],
  ["a time", "2027-01-02T10:56:20.123Z 200 4096", 33, 1.4],
  ["a hex dump", "0000a0 7f 45 4c 46 02 01 01 00 e3 b0 c4 42 98 fc 1c 14", 49, 1.4],
  ["base64", "47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=", 36, 1.4],
  ["Chinese", "数据库连接失败，请稍后重试。", 22, 2.2],
])("%s is counted cautiously", ([, text, real, most]) => {
  expect(estimateTokens(text)).toBeGreaterThanOrEqual(real);
  expect(estimateTokens(text)).toBeLessThanOrEqual(real * most);
});

test("lines, plus one each, add up to at least the whole", () => {
  const property = fc.property(fc.array(fc.string({ unit: "grapheme" })), (lines) => {
    const sum = lines.reduce((total, line) => total + estimateTokens(line) + 1, 0);
    expect(sum).toBeGreaterThanOrEqual(estimateTokens(lines.join("\n")));
  });
  fc.assert(property, { seed: 1 });
});

test("a fitting start is within the budget and holds no half character", () => {
  const property = fc.property(
    fc.string({ unit: "grapheme", minLength: 5 }),
    fc.nat(30),
    (text, budget) => {
      const start = text.slice(0, fittingLength(text, budget));
      expect(estimateTokens(start)).toBeLessThanOrEqual(budget);
      expect(start.isWellFormed()).toBe(true);
    },
  );
  fc.assert(property, { seed: 1 });
});
