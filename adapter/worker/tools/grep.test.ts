import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { makeFolder, makeRepository } from "../../../conformance/support/folders.ts";
import { estimateTokens } from "../../digest/tokens.ts";
import { grepFiles } from "./grep.ts";

const grep = (cwd, pattern, options) =>
  grepFiles(pattern, {
    reach: { cwd, roots: [cwd] },
    attachments: [],
    budgetTokens: 300,
    ...options,
  });

test.for([makeFolder, makeRepository])(
  "secret, binary and outside files are never shown (%#)",
  async (make) => {
    const wide = Buffer.from("\uFEFFx\r\nneedle\r\n", "utf16le");
    const cwd = make({
      "a.ts": "x\nNeedle()",
      "b.txt": wide,
      ".env": "needle",
      "c.bin": "needle\0",
    });
    symlinkSync(join(makeFolder({ x: "needle" }), "x"), join(cwd, "far"));
    symlinkSync(makeFolder({ x: "needle" }), join(cwd, "far-folder"));
    symlinkSync(".env", join(cwd, "near"));
    expect(await grep(cwd, "needle")).toBe("a.ts:2: Needle()\nb.txt:2: needle");
    await expect(grep(cwd, "needle", { path: "near" })).rejects.toMatchObject({
      code: "secret_file",
    });
  },
);

test("attachments come first, and a path narrows the search", async () => {
  const cwd = makeFolder({ "a.ts": "hit", "src/b.ts": "hit", "src/c.md": "hit" });
  const attachments = [{ name: "stdin", path: join(makeFolder({ piped: "hit" }), "piped") }];
  const names = async (path) => (await grep(cwd, "hit", { attachments, path })).match(/^[^:]+/gm);
  expect(await names()).toEqual(["stdin", "a.ts", "src/b.ts", "src/c.md"]);
  expect(await Promise.all(["stdin", "src", "**/*.md"].map(names))).toEqual([
    ["stdin"],
    ["src/b.ts", "src/c.md"],
    ["src/c.md"],
  ]);
});

test("an invalid regex is searched as text, and capitals ask for exact case", async () => {
  const cwd = makeFolder({ a: "call(x\nCall" });
  expect(await grep(cwd, "call(")).toBe(
    "a:1: call(x\n[Not a valid regex, so searched as plain text.]",
  );
  expect(await grep(cwd, "Call")).toBe("a:2: Call");
  expect(await grep(cwd, "CALL")).toBe(
    "No matches. Use the grep function with a shorter or different word.",
  );
  expect(await grep(cwd, "(?i)CALL$")).toBe("a:2: Call");
});

test("output is capped with a notice, and a long line is shown around its match", async () => {
  const cwd = makeFolder({
    a: "hit\n".repeat(5000),
    b: `${"x".repeat(9000)} pin ${"y".repeat(9000)}`,
  });
  const capped = await grep(cwd, "hit");
  expect(capped).toMatch(/\n\[Cut after \d+ matches\. Use a narrower pattern\.\]$/);
  expect(estimateTokens(capped)).toBeLessThanOrEqual(300);
  expect(await grep(cwd, "pin")).toMatch(/^b:1: …x+ pin y+…$/);
});

test("a pattern that would never finish is stopped", async () => {
  await expect(grep(makeFolder({ a: `${"a".repeat(60)}!` }), "(a+)+$")).rejects.toMatchObject({
    code: "slow_pattern",
  });
});
