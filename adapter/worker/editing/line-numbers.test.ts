import { expect, test } from "vitest";
import { editFile, rewriteFile } from "./change.ts";
import { withoutLineNumbers } from "./line-numbers.ts";

const edit = (file, oldText, newText) => `${editFile(Buffer.from(file), [{ oldText, newText }])}`;
const write = (file, content, options) =>
  `${rewriteFile(file && Buffer.from(file), content, options)}`;

const YAML = "name: shop\nserver:\n  port: 80\n\ndebug: no\n";
const FIXED = YAML.replace("80", "81");

test.for([
  (n) => `${n}: `,
  (n) => `conf/app.yml:${n}: `,
  (n) => `${n}\t`,
  (n) => `     ${n}\t`,
  (n) => `${n}| `,
  (n) => ` ${n} | `,
])("numbers in the form %# never reach the file", (prefix) => {
  const number = (text, from = 1) => text.replace(/^(?=.|\n)/gm, () => prefix(from++));
  expect(write(YAML, number(FIXED))).toBe(FIXED);
  expect(withoutLineNumbers(number(FIXED, 40), YAML)).toBe(FIXED);
  expect(edit(YAML, number("  port: 80", 3), number("  port: 81", 3))).toBe(FIXED);
  expect(edit(YAML, number("  port: 80", 3), "  port: 81")).toBe(FIXED);
  expect(edit(YAML, "port: 80", number("  port: 81", 3))).toBe(FIXED);
});

test("a model may renumber, leave a new line unnumbered, or change every line", () => {
  expect(write("a\nb\n", "1: a\nnew\n2: b\n2: c\n3:\n")).toBe("a\nnew\nb\nc\n\n");
  expect(write("name: store\n", "1: name: shop\n")).toBe("name: shop\n");
  expect(edit("a\nb\n", "2: b", "2: b\nc\n7: d")).toBe("a\nb\nc\nd\n");
});

test.for([
  ["200: ok\n404: gone\n", "404: gone", "404: lost\n500: broken"],
  ["1: one\n2: two\n", "2: two", "2: two\n3: three"],
  ["1: one\n2: two\n", "1: one\n2: two", "1: uno\n2: dos"],
  ["1\tapple\n2\tpear\n", "pear", "pear\n3\tplum"],
  ["id\tname\n", "id\tname", "id\tname\n1\tapple\n2\tpear"],
  ['x = [\n    "a",\n]\n', '[\n    "a",\n]', '{\n    1: "a",\n}'],
  ["other: x\n", "other: x", "404: gone"],
  ["start\n", "start", "1:30 start\n2:45 end"],
])("numbers that belong in the file stay (%#)", ([file, oldText, newText]) => {
  const wanted = file.replace(oldText, newText);
  expect(edit(file, oldText, newText)).toBe(wanted);
  expect(write(file, wanted)).toBe(wanted);
});

test("a listing of a numbered file loses only our numbers", () => {
  const file = "1: one\n2: two\n";
  expect(write(file, "1: 1: one\n2: 2: dos\n3: three\n")).toBe("1: one\n2: dos\n3: three\n");
  expect(edit(file, "2: 2: two", "2: 2: dos")).toBe("1: one\n2: dos\n");
  expect(edit(file, "2: 2: two", "2: dos")).toBe("1: one\n2: dos\n");
});

test("a new file that counts up is sent back once", () => {
  const list = "1: one\n2: two\n";
  expect(() => write(undefined, list)).toThrow('"1: one" seems to start with a line number.');
  expect(write(undefined, list, { insisted: true })).toBe(list);
  expect(write(undefined, "200: ok\n404: gone\n")).toBe("200: ok\n404: gone\n");
});
