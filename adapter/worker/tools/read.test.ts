import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { makeFolder } from "../../../conformance/support/folders.ts";
import { estimateTokens } from "../../digest/tokens.ts";
import { rewriteFile } from "../editing/change.ts";
import { readPage } from "./read.ts";

const LINES = Array.from({ length: 200 }, (_, n) => `line ${"語".repeat(n % 9)}`);
const cwd = makeFolder({
  "src/a.ts": LINES.join("\n"),
  "src/b/c.ts": "",
  wide: `${"x ".repeat(9000)}\nend`,
  ".env": "",
});
const attachments = [{ name: "stdin", path: join(makeFolder({ piped: "from a pipe" }), "piped") }];
const read = (path, budgetTokens = 200, numbered = true) =>
  readPage(path, { reach: { cwd, roots: [cwd] }, root: cwd, attachments, budgetTokens, numbered });

test("following the notices gives every line once, in pages within the budget", async () => {
  const property = fc.asyncProperty(fc.integer({ min: 100, max: 900 }), async (budget) => {
    const seen = [];
    for (let path = "src/a.ts:3-190"; path; ) {
      const page = await read(path, budget);
      expect(estimateTokens(page)).toBeLessThanOrEqual(budget);
      const [text, call] = page.split("\n[Cut. Continue with read ");
      seen.push(text);
      path = call && JSON.parse(call.slice(0, -1)).path;
    }
    expect(seen.join("\n")).toBe(
      LINES.map((line, at) => `${at + 1}: ${line}`)
        .slice(2, 190)
        .join("\n"),
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
});

test("a folder, an empty file, the end of a file and piped input can be read", async () => {
  expect(await read("src")).toBe("a.ts\nb/");
  expect(await read("src/b/c.ts")).toBe("[src/b/c.ts is empty.]");
  expect(await read("src/a.ts:200")).toBe("200: line 語");
  expect(await read("stdin")).toBe("1: from a pipe");
});

test("a line larger than the page is cut with a notice", async () => {
  const page = await read("wide");
  expect(page).toMatch(
    /^1: x x .* \[\d+ more characters on this line.*\n\[Cut\. Continue with read \{"path":"wide:2"\}\]$/,
  );
  expect(estimateTokens(page)).toBeLessThanOrEqual(200);
});

test.for([
  [".env", "secret_file"],
  ["..", "path_outside"],
  ["gone.ts", "file_not_found"],
  ["src/a.ts:201", "bad_range"],
])("%s is an error: %s", async ([path, code]) => {
  await expect(read(path)).rejects.toMatchObject({ code });
});

test("without numbers, a page is the file's lines, and a partial one says which", async () => {
  const plain = (path) => read(path, 200, false);
  expect(await plain("stdin")).toBe("from a pipe");
  expect(await plain("src/a.ts:2-3")).toBe(
    'line 語\nline 語語\n[Lines 2-3 of src/a.ts. Continue with read {"path":"src/a.ts:4"}]',
  );
  const seen = [];
  for (let path = "src/a.ts"; path; ) {
    const page = await plain(path);
    expect(estimateTokens(page)).toBeLessThanOrEqual(200);
    const lines = page.split("\n");
    const notice = lines.pop();
    expect(notice).toContain(
      `[Lines ${seen.length + 1}-${seen.length + lines.length} of src/a.ts.`,
    );
    seen.push(...lines);
    path = /"path":"(.*)"/.exec(notice)?.[1];
  }
  expect(seen).toEqual(LINES);
});

test("a partial page that is written back never replaces the file", async () => {
  const file = Buffer.from(LINES.join("\n"));
  for (const numbered of [true, false]) {
    const page = await read("src/a.ts", 200, numbered);
    expect(() => rewriteFile(file, page, { insisted: true })).toThrow("would be lost");
  }
});
