import fc from "fast-check";
import { expect, test } from "vitest";
import { editFile, rewriteFile } from "./change.ts";

const edit = (file, ...pairs) =>
  editFile(
    Buffer.from(file),
    pairs.map(([oldText, newText]) => ({ oldText, newText })),
  ).toString();

test("an edit keeps every byte around it, whatever the encoding", () => {
  const around = fc.uint8Array({ min: 1, maxLength: 60 });
  const property = fc.property(around, around, (before, after) => {
    const file = (port) => Buffer.concat([before, Buffer.from(`port=${port};`), after]);
    expect(editFile(file(80), [{ oldText: "port=80;", newText: "port=8080;" }])).toEqual(
      file(8080),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("spaces at line ends may be missed, and new lines end as their neighbours do", () => {
  expect(edit("m² \nà \r\nb\r\nc\n", ["à\nb", "é\n$&"])).toBe("m² \né\r\n$&\r\nc\n");
  expect(edit("a\r\nb", ["b", "b\nc"], ["a", "b"])).toBe("b\r\nb\r\nc");
});

test("what cannot be done exactly is refused with the next step", () => {
  expect(() => edit("a", ["b", "c"])).toThrow('Could not find "b". Read the file');
  expect(() => edit("a", ["", "c"])).toThrow('Could not find "".');
  expect(() => edit("a a", ["a", "c"])).toThrow('"a" occurs 2 times. Add the lines around it.');
  expect(() => edit("abc", ["ab", "x"], ["bc", "y"])).toThrow("Two edits overlap.");
  expect(() => edit("a", ["a", "a"])).toThrow("That changes nothing.");
  expect(() => edit(Buffer.from("caf\xe9 a=1", "latin1"), ["=1", "=é"])).toThrow(
    "This file is not UTF-8.",
  );
});

test("an inexact match keeps the next line's indentation, and takes no part of a word", () => {
  expect(edit("  x = 1 \n  y = 2\n", ["x = 1\n  ", "x = 3\n  "])).toBe("  x = 3\n  y = 2\n");
  expect(edit("a\r\nb\r\n", ["\nb", "\nc"])).toBe("a\r\nc\r\n");
  expect(() => edit("a = 10", ["a = 1 ", "a = 5 "])).toThrow("Could not find");
});

test("characters that look alike match, and change only inside the edit", () => {
  expect(edit("’ We’re\u00a0— cafe\u0301 —", ["We're - café", "Done"])).toBe("’ Done —");
});

test("a long text can be replaced", () => {
  const lines = Array.from(
    { length: 300 },
    (_, n) => `const value${n} = compute(${n}, "some text");`,
  );
  expect(edit(lines.join("\r\n"), [lines.join("\n"), "a"])).toBe("a");
  expect(edit("x".repeat(40_000), ["x".repeat(40_000), "a"])).toBe("a");
});

const indent = fc.constantFrom("", "  ", "    ", "\t");
const sloppyLine = fc
  .tuple(
    fc.constantFrom("", "", "", "3: ", "a.js:1: "),
    indent,
    fc.constantFrom("", "x()", "if a:", "}", "// ...", "a\\nb", "é", "\uFFFD", "$&", "\ud800"),
  )
  .map((parts) => parts.join(""));
const sloppyLines = fc.array(sloppyLine, { maxLength: 5 });
const fileLines = fc
  .array(fc.tuple(indent, fc.constantFrom("", " ", "\xe9"), fc.constantFrom("\n", "\r\n")), {
    minLength: 3,
    maxLength: 9,
  })
  .map((lines) => lines.map(([start, end, ending], n) => `${start}<v${n}>${end}${ending}`));
const asSeen = (line) => line.replace(/\r?\n/, "").replace("\xe9", "\uFFFD");

/** The changed file with one character for each byte, or `undefined` if it was sent back. */
function attempt(change) {
  try {
    return change().toString("latin1");
  } catch (error) {
    expect(error.code).toBe("bad_edit");
  }
}

test("whatever an edit holds, no byte changes outside the lines that it names", () => {
  const copy = fc.constantFrom(
    (line) => line,
    (line) => line.trim(),
    (line) => line.replace("\t", "  "),
    (line, n) => `${n + 1}: ${line}`,
  );
  const join = fc.constantFrom("\n", "\r\n", "\\n");
  const slips = fc.record({
    copy,
    join,
    from: fc.nat(2),
    count: fc.nat(2),
    insisted: fc.boolean(),
  });
  let landed = 0;
  const property = fc.property(fileLines, slips, sloppyLines, (lines, slip, newLines) => {
    const to = slip.from + slip.count + 1;
    const oldText = lines.slice(slip.from, to).map(asSeen).map(slip.copy).join(slip.join);
    const edits = [{ oldText, newText: newLines.join(slip.join) }];
    const after = attempt(() => editFile(Buffer.from(lines.join(""), "latin1"), edits, slip));
    if (after === undefined) return;
    landed++;
    expect(after.startsWith(lines.slice(0, slip.from).join(""))).toBe(true);
    expect(after.endsWith(lines.slice(to).join(""))).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
  expect(landed).toBeGreaterThan(300);
});

test("whatever a rewrite adds, the lines that it repeats keep their bytes", () => {
  const property = fc.property(fileLines, fc.nat(2), sloppyLines, (lines, at, newLines) => {
    const content = `${lines
      .map(asSeen)
      .toSpliced(at, 1, ...newLines)
      .join("\n")}\n`;
    const after = attempt(() => rewriteFile(Buffer.from(lines.join(""), "latin1"), content));
    if (after === undefined) return;
    expect(after.startsWith(lines.slice(0, at).join(""))).toBe(true);
    expect(after.endsWith(lines.slice(at + 1).join(""))).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
