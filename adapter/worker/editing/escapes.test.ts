import { expect, test } from "vitest";
import { editFile, rewriteFile } from "./change.ts";

const edit = (file, oldText, newText) => `${editFile(Buffer.from(file), [{ oldText, newText }])}`;
const { raw } = String;

test("an edit that matches only once unescaped is repaired, and its literals are kept", () => {
  const file = 'a()\n\tsay("x\\n")\n';
  const wanted = 'b()\n\tsay("y\\n")\n';
  expect(edit(file, raw`a()\n\tsay("x\n")`, raw`b()\n\tsay("y\n")`)).toBe(wanted);
  expect(edit(file, raw`a()\n\tsay(\"x\\n\")`, raw`b()\n\tsay(\"y\\n\")`)).toBe(wanted);
  expect(edit(file, raw`a()\n\tsay("x\\n")`, raw`b()\n\tsay("y\\n")`)).toBe(wanted);
});

test.for([
  raw`import os\nprint("a")\n`,
  raw`It's here.\nIt isn't there.`,
  raw`a = b / c\nd = e / f`,
  raw`a: 1 \nb: 2`,
  raw`x\r\ny`,
])("%s is refused", (text) => {
  expect(() => rewriteFile(undefined, text)).toThrow("end the content with a real line break");
  expect(() => edit("old\n", "old", text)).toThrow("Send real line breaks.");
});

test.for([
  raw`print("a\nb", 'c\n', f'{d}\n')`,
  raw`{"text": "a\n\"b\"\n"}`,
  raw`text.split(/\r?\n/)`,
  raw`// Lines end in \n here.`,
  `${raw`printf a\nb`}\n`,
])("the escapes in %s stay", (text) => {
  expect(`${rewriteFile(undefined, text)}`).toBe(text);
  expect(edit("old", "old", text)).toBe(text);
});

test("an escape may be added inside a string of the file", () => {
  expect(edit('say("hello")\n', "hello", raw`hello\nworld`)).toBe('say("hello\\nworld")\n');
});

test("a text with more escaped line breaks than lines is sent back once", () => {
  const text = `${raw`a = 1\nb = 2\nc = 3`}\n`;
  const message = "That has \\n where most of its line breaks should be.";
  expect(() => rewriteFile(undefined, text)).toThrow(message);
  expect(() => edit("old\n", "old\n", text)).toThrow(message);
  expect(`${rewriteFile(undefined, text, { insisted: true })}`).toBe(text);
});
