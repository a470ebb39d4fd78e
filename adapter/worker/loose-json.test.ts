import fc from "fast-check";
import { expect, test } from "vitest";
import { parseLooseJson } from "./loose-json.ts";

test.for([
  ['{"a": [1, 2,], }', { a: [1, 2] }],
  ["{a: 'it\\'s \"so\"', b: True, c: None}", { a: 'it\'s "so"', b: true, c: null }],
  ['{"a": "one\n\ttwo"}', { a: "one\n\ttwo" }],
  ['{"a": "\\d+\\n"}', { a: "\\d+\n" }],
  ['{"a": "b: True, }",}', { a: "b: True, }" }],
])("%j is read as it was meant", ([text, value]) => {
  expect(parseLooseJson(text)).toEqual(value);
});

test("no proper prefix of an object parses", () => {
  const piece = fc.constantFrom('"', "'", "\\", "\n", "}", "]", ":", ",", " ", "1", "a", "True");
  const text = fc.string({ unit: piece });
  const objects = fc.dictionary(text, fc.oneof(text, fc.jsonValue({ maxDepth: 1 })), {
    maxKeys: 2,
  });
  const property = fc.property(objects, (object) => {
    const json = JSON.stringify(object);
    const prefixes = Array.from(json, (_, length) => json.slice(0, length));
    expect(prefixes.filter((prefix) => parseLooseJson(prefix) !== undefined)).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 300, examples: [[{ "\n: 1}": 2 }]] });
});
