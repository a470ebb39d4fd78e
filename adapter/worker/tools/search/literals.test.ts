import fc from "fast-check";
import { expect, test } from "vitest";
import { findRequiredTexts } from "./literals.ts";

test.for([
  [/\bparse_\d+\(/, ["parse_"]],
  [/colou?r\.name/, ["r.name"]],
  [/foo|ba(r|z)/, ["foo", "ba"]],
  [/x(?:alpha|beta)+/, ["alpha", "beta"]],
  [/(?!never)a(maybe)?/, ["a"]],
  [/\x41BC[longclass]/, ["BC"]],
  [/école 語/i, ["cole 語"]],
  [/foo|\d+/, []],
])("%s requires %j", ([regex, texts]) => {
  expect(findRequiredTexts(regex)).toEqual(texts);
});

test("every line that a regex matches holds one of its required texts", () => {
  const pieces = String.raw`a b a b . ? * + {2} {0,1} { } | ( ) (?: (?! (?<= (?<n> [a] [^ ] \b \. \1 \x61 \c ^ $`;
  const source = fc.array(fc.constantFrom(...pieces.split(" ")), { maxLength: 7 });
  const lines = fc.array(fc.stringMatching(/^[ab.{}\]]{0,5}$/), { minLength: 10 });
  const property = fc.property(source, lines, (parts, samples) => {
    const regex = compile(parts.join(""));
    const texts = regex ? findRequiredTexts(regex) : [];
    if (texts.length === 0) return;
    for (const line of samples.filter((sample) => regex.test(sample))) {
      expect(texts.some((text) => line.includes(text))).toBe(true);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 5000 });
});

function compile(source) {
  try {
    return new RegExp(source);
  } catch {
    // Not every series of pieces is a regex.
    return undefined;
  }
}
