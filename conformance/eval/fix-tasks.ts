import type { Fix } from "./task.ts";

type Case = [call: string, expected: unknown];

/**
 * `bug` is the faulty text in `source` and what should stand there. The worker's test has the first
 * case only.
 */
function fix(
  name: string,
  source: string,
  bug: [string, string],
  shown: Case,
  ...hidden: Case[]
): Fix {
  const path = `${name}.js`;
  const code = `exports.${name} = ${source};\n`;
  const assert = ([call, expected]: Case) =>
    `assert.deepStrictEqual(${call}, ${JSON.stringify(expected)});\n`;
  const test = `const assert = require("node:assert");\nconst { ${name} } = require("./${path}");\n${assert(shown)}`;
  return {
    kind: "fix",
    id: `fix-${name}`,
    prompt: `test.js fails. Fix the bug in ${path}.`,
    files: { [path]: code, "test.js": test },
    attach: [path, "test.js"],
    check: "node test.js",
    protect: ["test.js"],
    hiddenTest: hidden.map(assert).join(""),
    solution: { [path]: code.replace(...bug) },
  };
}

/** Fix a failing test. */
export const FIX_TASKS = [
  fix(
    "last",
    "(items) => items[items.length]",
    ["length", "length - 1"],
    ["last([1, 2, 3])", 3],
    ["last([9, 4])", 4],
  ),
  fix(
    "isAdult",
    "(age) => age > 18",
    ["> 18", ">= 18"],
    ["isAdult(18)", true],
    ["isAdult(17)", false],
    ["isAdult(40)", true],
  ),
  fix(
    "area",
    "(width, height) => width + height",
    ["+", "*"],
    ["area(3, 4)", 12],
    ["area(5, 2)", 10],
  ),
  fix(
    "total",
    "(prices) => prices.reduce((sum, price) => sum + price, 1)",
    [", 1)", ", 0)"],
    ["total([2, 3])", 5],
    ["total([])", 0],
  ),
  fix(
    "ascending",
    "(numbers) => [...numbers].sort()",
    ["sort()", "sort((a, b) => a - b)"],
    ["ascending([10, 9])", [9, 10]],
    ["ascending([2, 30, 4])", [2, 4, 30]],
  ),
  fix(
    "dashed",
    '(text) => text.replace(" ", "-")',
    ["replace", "replaceAll"],
    ['dashed("a b c")', "a-b-c"],
    ['dashed("w x y z")', "w-x-y-z"],
  ),
];
