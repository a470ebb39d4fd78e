import { expect, test } from "vitest";
import { editFile, rewriteFile } from "./change.ts";
import { findLoss } from "./omissions.ts";

const isFragment = (before, after) => findLoss(before, after) !== undefined;

const write = (file, content, options) => `${rewriteFile(Buffer.from(file), content, options)}`;
const edit = (file, oldText, newText, options) =>
  `${editFile(Buffer.from(file), [{ oldText, newText }], options)}`;

const define = (n) => `function f${n}(x) {\n  const y = x * ${n};\n  return y;\n}\n`;
const range = (from, to) => Array.from({ length: to - from }, (_, n) => define(from + n)).join("");
const FILE = range(0, 10);
const FIXED = define(0).replace("*", "+");
const PYTHON =
  "def total(items):\n    acc = 0\n    for i in items:\n        acc += i\n    return acc\n";

test.for([
  "// ... the rest stays as it is ...",
  "/* … */",
  "{/* ...other functions */}",
  "# ... ülejäänud kood ...",
  "-- muu koodi ennallaan...",
  "<!-- rest of the file -->",
  "; remaining functions unchanged",
  "// existing code",
  "// Rest bleibt unverändert",
  "// 其余代码保持不变",
  "// same as above",
  "[rest of file omitted]",
  "... more functions ...",
  "(...)",
  "...",
  "function f1(x) { ... }",
  '[Lines 1-4 of a.js. Continue with read {"path":"a.js:5"}]',
])("%s never replaces code", (placeholder) => {
  const insisted = { insisted: true };
  const lost = "stands where lines of the file would be lost";
  expect(() => write(FILE, `${FIXED}${placeholder}\n`, insisted)).toThrow(lost);
  expect(() => write(FILE, `${FIXED}${placeholder}\n${range(2, 10)}`, insisted)).toThrow(lost);
  expect(() => edit(FILE, range(0, 3), `${FIXED}${placeholder}\n`, insisted)).toThrow(lost);
});

test("a placeholder is found beside changed lines, and in place of one line", () => {
  const content = "def total(items):\n    acc = 1\n    # ...\n    return int(acc)\n";
  expect(() => write(PYTHON, content)).toThrow('"# ..." stands where');
  expect(() => write(PYTHON, "def total(items):\n    ...\n")).toThrow('"..." stands where');
  expect(() => edit(PYTHON, "acc += i", "# ...")).toThrow('"# ..." stands where');
});

test.for([
  [PYTHON, "return acc\n", "return acc\n\nclass P(Protocol):\n    def f(self):\n        ...\n"],
  ["def f():\n    pass\n", "pass", "..."],
  ["x = {\n  a: 1,\n  b: 2,\n};\n", "a: 1,\n  b: 2,", "...rest,"],
  ["x = f(\n  a,\n  b,\n);\n", "a,\n  b,", "[...items],"],
  [PYTHON, /acc = 0.*acc\n/s, "# Add them up...\n    return sum(items)\n"],
  [PYTHON, /acc = 0.*acc\n/s, "# Keep the existing order.\n    return sum(items)\n"],
  [PYTHON, /acc = 0.*acc\n/s, "# The items are left unchanged.\n    return sum(items)\n"],
  [PYTHON, "acc = 0", "# The rest of the code needs a float.\n    acc = 0.0"],
  ["a()\nlog('...')\n", "log('...')", "// log('...')"],
  ["// Wait.\na()\n", "Wait.", "Wait..."],
])("an ordinary change raises no alarm (%#)", ([file, old, newText]) => {
  const oldText = typeof old === "string" ? old : old.exec(file)[0];
  const wanted = file.replace(oldText, newText);
  expect(edit(file, oldText, newText)).toBe(wanted);
  expect(write(file, wanted, { insisted: true })).toBe(wanted);
});

test.for(["// TODO: put the loop back", "# siin on tsükkel", "# Dropped, as nobody calls it."])(
  "%s in the place of code is sent back once",
  (remark) => {
    const loop = "for i in items:\n        acc += i";
    const wanted = PYTHON.replace(loop, remark);
    const message = `"${remark}" is a comment in the place of code, which would be lost.`;
    expect(() => write(PYTHON, wanted)).toThrow(message);
    expect(() => edit(PYTHON, loop, remark)).toThrow(message);
    expect(write(PYTHON, wanted, { insisted: true })).toBe(wanted);
    expect(edit(PYTHON, loop, remark, { insisted: true })).toBe(wanted);
  },
);

test("code may be commented out", () => {
  const wanted = PYTHON.replace("for i", "# for i").replace("acc +=", "# acc +=");
  expect(write(PYTHON, wanted)).toBe(wanted);
});

test("a deletion with nothing added passes at once where the task asks for one", () => {
  expect(write(FILE, define(3), { mayDelete: true })).toBe(define(3));
  expect(() => write(FILE, define(3))).toThrow("would lose 36 lines");
  expect(edit(FILE, range(1, 10), "")).toBe(define(0));
});

test("a fragment is sent back once, with what it would lose", () => {
  expect(() => write(FILE, FIXED)).toThrow('would lose 36 lines, with "function f1(x) {"');
  expect(write(FILE, FIXED, { insisted: true })).toBe(FIXED);
  expect(isFragment(FILE, FIXED + range(1, 9))).toBe(true);
  expect(isFragment(PYTHON + FILE, `def other():\n${"    work()\n".repeat(6)}${FILE}`)).toBe(true);
});

test("a renaming, a shorter body, a move and a small file are no fragments", () => {
  expect(isFragment(FILE, FILE.replace("f3", "third"))).toBe(false);
  expect(isFragment(FILE, FILE.replaceAll("y", "result"))).toBe(false);
  expect(isFragment(PYTHON + FILE, `def total(items):\n    return sum(items)\n${FILE}`)).toBe(
    false,
  );
  expect(isFragment(FILE, range(1, 10) + FIXED)).toBe(false);
  expect(isFragment("a\nb\nc\n", "d\n")).toBe(false);
});

test("a page's notice is dropped where nothing is missing, and a cut line is refused", () => {
  const notice = '[Cut. Continue with read {"path":"a:2"}]';
  expect(write("a\nb\n", `a\n${notice}\nb\nc\n`)).toBe("a\nb\nc\n");
  expect(edit("a\nb\n", `a\n${notice}`, `c\n${notice}`)).toBe("c\nb\n");
  expect(write("a\nb\n", "a\nc\n[Lines 2-2 of a. It ends here.]\n")).toBe("a\nc\n");
  const cut = "x [9 more characters on this line: grep shows the text around a match.]\n";
  expect(() => write("x yyyyyyyy\n", cut)).toThrow("a line that read cut short");
});
