// The built-in editor: how it starts, the ways in which a model may act, and what follows an attempt.
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  BUGGY,
  CHECK,
  FIX,
  FIXED,
  LANDED,
  makeLines,
  makeProse,
  PROJECT,
  replace,
  setUpDefault,
} from "./support/default-worker.ts";
import { git } from "./support/folders.ts";
import { need } from "./support/programs.ts";
import { call } from "./support/scripted-server.ts";

const fenced = (code, language = "js") => `\`\`\`${language}\n${code}\`\`\``;
const FUNCTION = "function sum(a, b) {\n  return a + b;\n}\n";
const IN_WORDS = `sum.js\n${fenced(FUNCTION)}`;
const TOOLS = ["read", "grep", "run", "edit", "write"];
const NO_TOOLS = { status: 400, body: { error: { message: "small does not support tools" } } };
const offered = (user) => user.backend.requests.map(({ tools }) => tools);
const rolesIn = ({ messages }) => messages.map(({ role }) => role);

test("a write job runs on the editor, with neither pi nor Codex on the PATH", async (context) => {
  const user = await setUpDefault(context, [FIX, "It adds now."]);
  for (const name of ["git", "sh", "bash", "bwrap"]) {
    symlinkSync(need(context, name), join(user.bin, name));
  }
  user.env.PATH = user.bin;
  const job = await user.fix();
  expect(job.error).toBeUndefined();
  expect(job).toMatchObject({ ...LANDED, harness: "editor", finalMessage: "It adds now." });
  expect(offered(user)).toEqual([TOOLS, TOOLS]);
  expect(user.read("sum.js")).toBe(FIXED);
});

describe("the first request", () => {
  const files = {
    ...PROJECT,
    "sum.test.js": 'require("./sum.js").sum(1, 2);\n',
    "sum.js": BUGGY.replace("a - b", "a + c"),
    "AGENTS.md": "Keep functions short.\n",
    "notes.txt": "Sums are for invoices.\n",
    "docs/guide.md": "Nobody asked for this.\n",
  };
  const script = [replace("sum.js", "a + c", "a + b"), "Done."];
  const server = { contextWindow: 4096 };

  test("holds the failure, the attachments, the files that the failure names, a map and AGENTS.md", async (context) => {
    const user = await setUpDefault(context, script, { files, server });
    expect(await user.fix("--file", "notes.txt")).toMatchObject(LANDED);
    const [{ last }] = user.backend.requests;
    expect(last).toContain(`\`${CHECK}\` fails with exit code 1:\nsum.js:2\n`);
    expect(last).toContain("ReferenceError: c is not defined");
    for (const name of ["notes.txt", "sum.js", "sum.test.js", "AGENTS.md"]) {
      expect(last).toContain(`${name}\n${fenced(files[name], "")}`);
    }
    expect(last).toContain("Other files: docs/guide.md");
    expect(last).not.toContain("Nobody asked");
    expect(last).not.toContain(user.state);
  });

  test("still holds some of each in a 4,096-token window, when all of them are large", async (context) => {
    const helpers = makeLines(400, (at) => `const limit${at} = ${at};`);
    const modules = Array.from({ length: 300 }, (_, at) => [`lib/module${at}.js`, "\n"]);
    const large = {
      ...files,
      ...Object.fromEntries(modules),
      "sum.js": files["sum.js"] + helpers,
      "sum.test.js": `console.log(require("fs").readFileSync("noise", "utf8"));\n${files["sum.test.js"]}`,
      noise: makeProse(300, 2),
      "AGENTS.md": files["AGENTS.md"] + makeProse(300),
    };
    const user = await setUpDefault(context, script, { files: large, server });
    expect(await user.fix("--file", "notes.txt")).toMatchObject(LANDED);
    const [{ last }] = user.backend.requests;
    expect(last).toContain("ReferenceError: c is not defined");
    expect(last).toContain("Sums are for invoices.");
    expect(last).toContain("function sum(a, b) {\n  return a + c;\n}");
    expect(last).toContain("Keep functions short.");
    expect(last).toContain("lib/ (300)");
    for (const { raw, body } of user.backend.requests) {
      expect(raw.length / 4 + body.max_tokens).toBeLessThanOrEqual(4096);
    }
  });
});

describe("a fix", () => {
  const asJson = JSON.stringify({ name: "edit", arguments: FIX.calls[0].args });

  test.for([
    ["in tags", `<tool_call>\n${asJson}\n</tool_call>`],
    ["in a fence", `I will correct it.\n${fenced(`${asJson}\n`, "json")}`],
    ["bare", asJson],
  ])("lands when its call arrives as text, %s", async ([, text], context) => {
    const user = await setUpDefault(context, [text, "Done."]);
    expect(await user.fix()).toMatchObject({ ...LANDED, finalMessage: "Done." });
    expect(user.outputs()).toEqual(["Edited sum.js."]);
    expect(user.read("sum.js")).toBe(FIXED);
  });

  test.for([
    ["a named file in a fence", `sum.js\n${fenced(FIXED)}`],
    [
      "a search-and-replace block",
      "sum.js\n<<<<<<< SEARCH\n  return a - b;\n=======\n  return a + b;\n>>>>>>> REPLACE",
    ],
    ["a function with no path", `It subtracts. Here is the corrected code:\n\n${fenced(FUNCTION)}`],
    [
      "a function with line numbers",
      `In \`sum.js\`:\n${fenced("1: function sum(a, b) {\n2:   return a + b;\n3: }\n")}`,
    ],
    [
      "a diff",
      fenced(
        "--- a/sum.js\n+++ b/sum.js\n@@ -7,1 +7,1 @@\n-  return a - b;\n+  return a + b;\n",
        "diff",
      ),
    ],
  ])("lands when it is given in words, as %s", async ([, text], context) => {
    const user = await setUpDefault(context, [text]);
    expect(await user.fix()).toMatchObject({ ...LANDED, changedFiles: ["sum.js"] });
    expect(user.read("sum.js")).toBe(FIXED);
    expect(user.bodies()).toHaveLength(1);
  });

  test("lands when it is a whole class, and leaves the rest of the file", async (context) => {
    const adder = (sign) => `class Adder {\n  add(a, b) {\n    return a ${sign} b;\n  }\n}\n`;
    const rest = "\nexports.sum = (a, b) => new Adder().add(a, b);\n";
    const files = { ...PROJECT, "sum.js": adder("-") + rest };
    const user = await setUpDefault(context, [fenced(adder("+"))], { files });
    expect(await user.fix()).toMatchObject(LANDED);
    expect(user.read("sum.js")).toBe(adder("+") + rest);
  });

  test("that is a fragment replaces no file, and the model is told what to send", async (context) => {
    const user = await setUpDefault(context, [`sum.js\n${fenced("total = a + b;\n")}`, IN_WORDS]);
    expect(await user.fix()).toMatchObject({ ...LANDED, attempts: 1 });
    expect(user.outputs()[0]).toMatch(/^It is not plain where that code goes/);
    expect(user.read("sum.js")).toBe(FIXED);
  });

  test("in the answer of a read-only job is only an answer", async (context) => {
    const user = await setUpDefault(context, [IN_WORDS]);
    const job = await user.ask("Fix the bug.", "--file", "sum.js");
    expect(job).toMatchObject({ status: "completed", harness: "reader", finalMessage: IN_WORDS });
    expect(git(user.workspace, "status", "--porcelain")).toBe("");
  });
});

describe("worker.format", () => {
  const withFormat = (format) => ({ config: { worker: { format } } });

  test('"text" offers no tools, and asks for the fix in words', async (context) => {
    const user = await setUpDefault(context, [IN_WORDS], withFormat("text"));
    expect(await user.fix()).toMatchObject(LANDED);
    expect(offered(user)).toEqual([[]]);
    const [system, task] = user.bodies()[0].messages;
    expect(system.content).toContain("<<<<<<< SEARCH");
    expect(task.content).toContain(BUGGY);
    expect(task.content).toMatch(/give the corrected function in a code fence\.$/);
  });

  test('"tools" offers tools on every attempt', async (context) => {
    const user = await setUpDefault(context, ["Done.", FIX, "Done."], withFormat("tools"));
    expect(await user.fix()).toMatchObject({ ...LANDED, attempts: 2 });
    expect(offered(user)).toEqual([TOOLS, TOOLS, TOOLS]);
  });

  test('"tools" fails on a model that has none', async (context) => {
    const user = await setUpDefault(context, [NO_TOOLS], withFormat("tools"));
    expect(await user.fix()).toMatchObject({ exitCode: 1, error: { code: "no_tool_support" } });
    expect(offered(user)).toEqual([TOOLS]);
  });

  test('"auto" asks for words once tools have changed nothing', async (context) => {
    const user = await setUpDefault(context, ["Done.", IN_WORDS], withFormat("auto"));
    expect(await user.fix()).toMatchObject({ ...LANDED, attempts: 2 });
    expect(offered(user)).toEqual([TOOLS, []]);
  });
});

describe("a model with no tool support does a write job", () => {
  const model = ({ tools }) => (tools.length > 0 ? NO_TOOLS : IN_WORDS);

  test("when its server refuses tools, which costs no attempt", async (context) => {
    const user = await setUpDefault(context, model, { config: { worker: { attempts: 1 } } });
    expect(await user.fix()).toMatchObject({ ...LANDED, attempts: 1 });
    expect(offered(user)).toEqual([TOOLS, []]);
  });

  test("when its server says so beforehand", async (context) => {
    const models = [{ name: "small", capabilities: ["completion"], context_length: 4096 }];
    const routes = {
      "/api/version": { version: "0.12.0" },
      "/api/tags": { models },
      "/api/ps": { models },
    };
    const user = await setUpDefault(context, model, { server: { routes } });
    expect(await user.fix()).toMatchObject(LANDED);
    expect(offered(user)).toEqual([[]]);
  });
});

describe("an attempt", () => {
  const WRONG = replace("sum.js", "a - b", "a * b");
  const BROKEN_SERVER = { status: 400, body: { error: { message: "The model was unloaded." } } };

  test.for([
    ["too_many_turns", call("read", { path: "sum.js" }), { maxTurns: 2 }],
    ["loop", call("read", { path: "sum.js" }), {}],
    ["empty_reply", "", {}],
    ["cut_off", { text: "I have", finish: "length" }, {}],
    ["model_refused", { finish: "content_filter" }, {}],
    ["bad_request", BROKEN_SERVER, {}],
  ])(
    "that ends with %s has its patch checked and applied",
    async ([code, step, worker], context) => {
      const user = await setUpDefault(context, [FIX, step], { config: { worker } });
      const job = await user.fix();
      expect(job).toMatchObject({ ...LANDED, attempts: 1 });
      expect(job.finalMessage).toContain(`The worker was stopped (${code})`);
      expect(user.read("sum.js")).toBe(FIXED);
    },
  );

  test("that is stopped with a wrong patch changes nothing", async (context) => {
    const user = await setUpDefault(context, [WRONG, BROKEN_SERVER]);
    expect(await user.fix()).toMatchObject({
      status: "failed",
      error: { code: "bad_request" },
      changedFiles: ["sum.js"],
      applied: false,
    });
    expect(user.read("sum.js")).toBe(BUGGY);
  });

  test("that went nowhere is followed by a fresh history, with other sampling", async (context) => {
    const idle = replace("sum.js", "a - b;", "a - b; // Checked.");
    const user = await setUpDefault(context, [idle, "Done.", FIX, "Done."]);
    expect(await user.fix("--file", "sum.js")).toMatchObject({ ...LANDED, attempts: 2 });
    const [first, , fresh] = user.bodies();
    expect(rolesIn(fresh)).toEqual(["system", "user"]);
    expect(fresh.messages[1].content).toMatch(/^Fix the bug\..*a - b; \/\/ Checked\..*-1 == 3/s);
    expect([first.temperature, first.seed]).toEqual([undefined, undefined]);
    expect(fresh).toMatchObject({ temperature: 0.8, seed: expect.any(Number) });
  });

  test("that got somewhere is followed by the same history, with the new failure", async (context) => {
    const script = [WRONG, "Done.", replace("sum.js", "a * b", "a + b"), "Done."];
    const user = await setUpDefault(context, script);
    expect(await user.fix()).toMatchObject({ ...LANDED, attempts: 2 });
    const [, before, next] = user.bodies();
    expect(next.messages).toEqual([
      ...before.messages,
      { role: "assistant", content: "Done." },
      { role: "user", content: expect.stringContaining("2 == 3") },
    ]);
    expect([next.temperature, next.seed]).toEqual([undefined, undefined]);
  });
});

test("a second fix in words lands in an attached file that the first one changed", async (context) => {
  const fenced = (operator) =>
    `\`\`\`js\nfunction sum(a, b) {\n  return a ${operator} b;\n}\n\`\`\``;
  const user = await setUpDefault(context, [fenced("*"), fenced("+")]);
  expect(await user.fix("--file", "sum.js")).toMatchObject({ ...LANDED, attempts: 2 });
  expect(user.backend.requests).toHaveLength(2);
});
