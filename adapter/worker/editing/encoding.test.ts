import fc from "fast-check";
import { expect, test } from "vitest";
import { editFile, rewriteFile } from "./change.ts";
import { decodeFile, textOf } from "./encoding.ts";
import { splice } from "./splice.ts";

const latin1 = (text) => Buffer.from(text, "latin1");
const ENCODERS = {
  "UTF-8": (text) => Buffer.from(`\uFEFF${text}`),
  "UTF-16LE": (text) => Buffer.from(`\uFEFF${text}`, "utf16le"),
  "UTF-16BE": (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16(),
};

test.for(Object.keys(ENCODERS))("%s keeps its byte-order mark and its line endings", (name) => {
  const encode = ENCODERS[name];
  const before = encode("a=é\r\nb=1\r\n");
  const after = encode("a=é\r\nb=😀\r\nc=3\r\n");
  expect(textOf(before)).toBe("a=é\nb=1\n");
  expect(rewriteFile(before, "a=é\nb=😀\nc=3\n")).toEqual(after);
  expect(rewriteFile(before, "\uFEFFa=é\r\nb=😀\r\nc=3\r\n")).toEqual(after);
  expect(editFile(before, [{ oldText: "b=1", newText: "b=😀\nc=3" }])).toEqual(after);
});

test("in a file of mixed endings, each line keeps its own", () => {
  const before = Buffer.from("a\r\nb\nc\r\nd\n");
  expect(`${rewriteFile(before, "new\na\nb\nC\nd\n")}`).toBe("new\r\na\r\nb\nC\r\nd\n");
  expect(`${editFile(before, [{ oldText: "a\nb\nc", newText: "A\nb\nx\nc" }])}`).toBe(
    "A\r\nb\nx\nc\r\nd\n",
  );
  expect(`${rewriteFile(Buffer.from("a\rb\r"), "a\nc\n")}`).toBe("a\rc\r");
});

test("a new file is stored as it was sent", () => {
  expect(`${rewriteFile(undefined, "a\r\nb\n")}`).toBe("a\r\nb\n");
  expect(rewriteFile(undefined, "")).toEqual(Buffer.alloc(0));
});

test("bytes that are not UTF-8 survive, or the change is refused", () => {
  const before = latin1("# caf\xe9\nna\xefve=1\n");
  const after = latin1("# caf\xe9\nna\xefve=2\n");
  expect(rewriteFile(before, textOf(before).replace("1", "2"))).toEqual(after);
  expect(editFile(before, [{ oldText: "na\uFFFDve=1", newText: "na\uFFFDve=2" }])).toEqual(after);
  expect(() => rewriteFile(before, "# cafe\nnaive=2\n")).toThrow("Edit only the lines");
  expect(() => rewriteFile(before, "# café\nnaïve=2\n")).toThrow("This file is not UTF-8.");
});

test("a binary file, and a rewrite that changes nothing, are refused", () => {
  const binary = Buffer.from("a\0b");
  expect(() => rewriteFile(binary, "c")).toThrow("This file is binary");
  expect(() => editFile(binary, [{ oldText: "a", newText: "c" }])).toThrow("This file is binary");
  expect(() => rewriteFile(Buffer.from("a\r\n"), "a\n")).toThrow("That changes nothing.");
});

test("any bytes come back from being taken apart", () => {
  const head = fc.constantFrom([], [0xff, 0xfe], [0xfe, 0xff], [0xef, 0xbb, 0xbf]);
  const byte = fc.oneof(fc.nat(255), fc.constantFrom(10, 13, 0xf0, 0x9f, 0xb2, 0x80, 0xed));
  const property = fc.property(head, fc.array(byte, { maxLength: 40 }), (mark, body) => {
    const bytes = Buffer.from([...mark, ...body]);
    const file = decodeFile(bytes);
    expect(splice(file, [])).toEqual(bytes);
    expect(splice(file, [{ start: 0, end: file.text.length, text: file.text }])).toEqual(bytes);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
