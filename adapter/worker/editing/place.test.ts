import { expect, test } from "vitest";
import { editFile, rewriteFile } from "./change.ts";

const edit = (file, oldText, newText, options) =>
  `${editFile(Buffer.from(file), [{ oldText, newText }], options)}`;

const PYTHON = "def f(a):\n    if a:\n        return 1\n    return 2\n";
const GO = "func f() {\n\tif a {\n\t\tb()\n\t}\n\tc()\n}\n";

test.for([
  [
    "four spaces for tabs",
    "    if a {\n        b()",
    "    if a {\n        if z {\n            b()\n        }",
  ],
  ["two spaces for tabs", "  if a {\n    b()", "  if a {\n    if z {\n      b()\n    }"],
  ["a shift", "if a {\n\tb()", "if a {\n\tif z {\n\t\tb()\n\t}"],
  [
    "a first line cut short",
    "if a {\n        b()",
    "if a {\n        if z {\n            b()\n        }",
  ],
  ["no indentation", "if a {\nb()\n}", "if a {\nif z {\nb()\n}\n}"],
  ["one line, with relative lines", "b()", "if z {\n    b()\n}"],
  ["one line, with absolute lines", "b()", "if z {\n            b()\n        }"],
  ["spaces in newText alone", "\t\tb()", "        if z {\n            b()\n        }"],
])("%s lands in the file's tabs", ([, oldText, newText]) => {
  expect(edit(GO, oldText, newText)).toBe(GO.replace("b()", "if z {\n\t\t\tb()\n\t\t}"));
});

test.for([
  [
    "two spaces for four",
    "  if a:\n    return 1\n",
    "  if a:\n    if b:\n      return 0\n    return 1\n",
  ],
  ["tabs for spaces", "\tif a:\n\t\treturn 1", "\tif a:\n\t\tif b:\n\t\t\treturn 0\n\t\treturn 1"],
  ["no indentation", "if a:\nreturn 1\nreturn 2", "if a:\nif b:\nreturn 0\nreturn 1\nreturn 2"],
  ["unindented old lines", "if a:\nreturn 1", "if a:\n    if b:\n        return 0\n    return 1"],
  ["one line, with relative lines", "return 1", "if b:\n    return 0\nreturn 1"],
  ["one line, with two-space lines", "return 1", "if b:\n  return 0\nreturn 1"],
  ["one line, with absolute lines", "return 1", "if b:\n            return 0\n        return 1"],
  ["one line, all absolute", "return 1", "        if b:\n            return 0\n        return 1"],
  ["part of the indentation", "    return 1", "    if b:\n        return 0\n    return 1"],
])("%s lands in the file's spaces", ([, oldText, newText]) => {
  const wanted = PYTHON.replace("return 1", "if b:\n            return 0\n        return 1");
  expect(edit(PYTHON, oldText, newText)).toBe(wanted);
});

test.for([
  [PYTHON, "return 2", "return 2\n\n\ndef g():\n    return 3"],
  [PYTHON, "return 2", "return 3\n\nprint(f(1))"],
  [PYTHON, "return 2", "b = 2\n    return b"],
  [GO, "c()", "c()\n}\n\nfunc g() {\n\td()"],
  ["a:\n  b: 1\n", "b: 1", "b: 1\n\nc:\n  d: 2"],
])("later lines that are plainly absolute stay so (%#)", ([file, oldText, newText]) => {
  expect(edit(file, oldText, newText)).toBe(file.replace(oldText, newText));
});

test("a sibling method, and a statement after a blank line, stay in their block", () => {
  const file = "class A:\n    def f(self):\n        x = 1\n        return x\n";
  expect(edit(file, "def f(self):", "def g(self):\n    pass\n\ndef f(self):")).toBe(
    file.replace("def f", "def g(self):\n        pass\n\n    def f"),
  );
  expect(edit(file, "x = 1", "x = 1\n\nx += 1")).toBe(file.replace("1", "1\n\n        x += 1"));
});

test("an edit may change nothing but indentation", () => {
  expect(edit(PYTHON, "return 2", "    return 2")).toBe(PYTHON.replace("return 2", "    return 2"));
  expect(edit("a\n\tb\n", "\tb", "  b")).toBe("a\n  b\n");
});

test("a recipe gets its tab, and a continued variable keeps its spaces", () => {
  const file = "SRC = a \\\n  b \\\n  c\n\nall:\n\tcc a\n";
  const wanted = `${file}\tcc b\n`;
  expect(edit(file, "  cc a", "  cc a\n  cc b")).toBe(wanted);
  expect(edit(file, "cc a", "cc a\n    cc b")).toBe(wanted);
  expect(edit(file, "cc a\n", "cc a\n\nx:\n    cc b\n")).toBe(`${file}\nx:\n\tcc b\n`);
  expect(edit(file, "all:", "all:\n    cc b")).toBe(file.replace("all:", "all:\n\tcc b"));
  expect(edit(file, "  b \\", "  d \\")).toBe(file.replace("b", "d"));
  expect(`${rewriteFile(Buffer.from(file), wanted.replaceAll("\t", "    "))}`).toBe(wanted);
});

test("lines that an edit repeats keep what the model did not see", () => {
  expect(edit("a = “x”  \nb = 1\n", 'a = "x"\nb = 1', 'a = "x"\nb = 2')).toBe("a = “x”  \nb = 2\n");
});

test("lines that match without their indentation can be deleted", () => {
  expect(edit(PYTHON, "if a:\nreturn 1\n", "")).toBe("def f(a):\n    return 2\n");
});

test("an ambiguous match is refused, unless all are to be replaced", () => {
  const file = "\ta\n\tb\n\t\ta\n\t\tb\n";
  expect(() => edit(file, "a\nb", "a\nc")).toThrow("occurs 2 times");
  expect(() => edit("}\n}\n}\n", "}\n}", "x")).toThrow("occurs 2 times");
  expect(edit(file, "a\nb", "a\nc", { replaceAll: true })).toBe(file.replaceAll("b", "c"));
});

test("a miss shows the nearest lines, without numbers", () => {
  expect(() => edit(`x = 0\n\n${PYTHON}\ny = 0\n`, "if a:\n  return 11", "")).toThrow(
    "The nearest lines of the file are:\ndef f(a):\n    if a:\n        return 1\n    return 2",
  );
});

test("large and repetitive files take no more than linear time", () => {
  const file = `${"\tsame();\n".repeat(50_000)}\tlast();\n`;
  const oldText = `${"  same();\n".repeat(1000)}  last();`;
  const started = performance.now();
  expect(edit(file, oldText, oldText.replace("last", "end"))).toBe(file.replace("last", "end"));
  expect(() => edit(file, `${oldText}!`, "")).toThrow("Could not find");
  expect(() => edit(`${" ".repeat(200_000)}x`, "y", "")).toThrow("Could not find");
  expect(rewriteFile(Buffer.from(file), `first();\n${file}more();\n`)).toBeDefined();
  expect(performance.now() - started).toBeLessThan(20_000);
});
