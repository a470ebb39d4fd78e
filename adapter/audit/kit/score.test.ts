import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { makeFolder } from "../../../conformance/support/folders.ts";
import lock from "../audit-snapshot-lock.json" with { type: "json" };
import { parseRules } from "./obligations.ts";
import { scanFiles } from "./scan.ts";
import { scoreHits } from "./score.ts";

const sample = (term) => term.replace(/[<>+~?]/g, "").replace(/[*%]/g, " ");
const WORDS = parseRules().flatMap((rule) => [rule.PASS, rule.PARTIAL].flat(3).map(sample));
const LINES = WORDS.join("\n");

async function score(files, shape = "auto") {
  const { hits } = await scanFiles(
    makeFolder(files),
    Object.keys(files),
    lock.files["kit/rules.ts"].source_sha256,
  );
  return scoreHits(hits, shape, "name", ".");
}
const leads = ({ rows }) =>
  rows.filter((row) => /^P/.test(row.status)).map((row) => `${row.status} ${row.obligation.id}`);

test.for(["machine", "orchestrator"])(
  "every term as code takes a %s to L2 and no further",
  async (shape) => {
    const result = await score({ "a.ts": LINES }, shape);
    expect([result.rows.length, result.not_run.length, result.vnext.length]).toEqual([29, 6, 5]);
    expect(leads(result).filter((lead) => lead.startsWith("PASS"))).toHaveLength(22);
    expect(result.static_candidate_level_name).toMatch(
      new RegExp(`^${shape}-L2 Instrumented$`, "i"),
    );
    expect(result.blockers.map((row) => row.obligation.id)).toEqual(["ops_nonbypass"]);
    expect(result.tally.L3).toEqual({ PASS: 16, PARTIAL: 1, FAIL: 0, NOT_RUN: 4 });
    expect(result.notices.join(" ")).toMatch(
      /lead, and certifies nothing.*L3 and above need checks that are executed/,
    );
  },
);

test.for([
  ["trailing comments", "a.ts", WORDS.map((word) => `x(); // ${word}`).join("\n")],
  ["trailing hash comments", "a.yml", WORDS.map((word) => `x: 1 # ${word}`).join("\n")],
  ["an unstarred block comment", "a.js", `/*\n${LINES}\n*/`],
  ["a docstring", "a.py", `"""\n${LINES}\n"""`],
  ["a notes file", "NOTES", LINES],
  ["one string", "a.js", `const words = "${WORDS.join(" ")}";`],
  ["a test", "src/a.test.ts", LINES],
  ["a test folder", "tests/a.py", LINES],
  ["vendored code", "vendor/a.go", LINES],
  ["a secret file", "secrets.json", LINES],
  ["a file over the size limit", "a.ts", LINES.padEnd(600_001)],
  ["a copy of the rules", "a.ts", readFileSync(new URL("rules.ts", import.meta.url))],
])("keywords in %s earn nothing", async ([, path, text]) => {
  const result = await score({ [path]: text });
  expect(leads(result)).toEqual([]);
  expect(result).toMatchObject({
    static_candidate_level: null,
    static_candidate_level_name: "NOT A MACHINE DEPLOYMENT",
  });
});

test.for([
  ["a.ts", 'arch === "aarch64"; name.replace("a", "b"); admin(trust)', []],
  ["a.ts", 'verifier.fail("x")\nlog("connection refused")', ["PARTIAL box4_verify"]],
  ["a.py", "os.replace(tmp, path)", ["PASS box1_state"]],
  ["a.ts", "const child = spawnSubagent(task)", ["PASS box3_workers"]],
  ["a.tsx", "while (true) {}", ["PASS box2_driver"]],
  ["a.cjs", "for (;;) {}", ["PASS box2_driver"]],
  ["a.go", "for {", ["PASS box2_driver"]],
  ["a.rs", "loop {", ["PASS box2_driver"]],
  ["bin/run", "#!/usr/bin/env python3\nwhile True: # budget", ["PASS box2_driver"]],
])("%s holding %j gives %j", async ([path, text, expected]) => {
  expect(leads(await score({ [path]: text }))).toEqual(expected);
});

test("the shape comes from a declaration, else from the keystones", async () => {
  const both = { "a.py": "while True:\n  journal" };
  expect(await score(both)).toMatchObject({
    ambiguous: true,
    static_candidate_level: null,
    blockers: [],
  });
  expect(await score({ "a.py": "journal" })).toMatchObject({
    static_candidate_level_name: "Orchestrator-L1 Declared",
  });
  const declared = await score({ ...both, "a.json": '{"deployment_shape": "orchestrator"}' });
  expect(declared).toMatchObject({ ambiguous: false, detected_shape: "orchestrator" });
  const forced = await score({ "a.py": "while True:" }, "orchestrator");
  expect(forced).toMatchObject({
    detected_shape: null,
    static_candidate_level_name: "NOT AN ORCHESTRATOR",
  });
});

test("a citation is the first in sorted order, however the file was saved", async () => {
  const text = "/* one\r\ntwo */\r\n  while (true) {\r\n";
  for (const saved of [text, `\uFEFF${text}`, Buffer.from(`\uFEFF${text}`, "utf16le")]) {
    const { rows } = await score({ "z.ts": "while (true) z()", "a.ts": saved });
    expect(rows.find((row) => row.obligation.id === "box2_driver").evidence).toBe(
      "a.ts:3: while (true) {",
    );
  }
});
