// What a model or its server gets wrong neither damages a file nor loses the job.
import { describe, expect, test } from "vitest";
import {
  BUGGY,
  FIX,
  FIXED,
  LANDED,
  makeLines,
  makeProse,
  PROJECT,
  replace,
  setUpDefault,
  together,
} from "./support/default-worker.ts";
import { call } from "./support/scripted-server.ts";
import { toEvents } from "./support/wire-formats.ts";

const write = (path, content) => call("write", { path, content });

describe("a file is safe", () => {
  const helpers = (count) =>
    makeLines(count, (at) => `function times${at}(value) {\n  return value * ${at};\n}\n`);
  const files = { ...PROJECT, "sum.js": BUGGY + helpers(39) };
  const stump = JSON.stringify({ path: "sum.js", content: FIXED + helpers(2) });

  test.for([
    ["inside a string", stump.slice(0, -2)],
    ["before its last brace", stump.slice(0, -1)],
  ])(
    "a call that is cut %s never runs, while a stray comma is repaired",
    async ([, cut], context) => {
      const withComma = call("edit", JSON.stringify(FIX.calls[0].args).replace(/\}$/, ",}"));
      const user = await setUpDefault(context, [call("write", cut), withComma, "Done."], { files });
      const job = await user.fix();
      expect(user.read("sum.js")).toBe(FIXED + helpers(39));
      expect(job).toMatchObject(LANDED);
      expect(user.outputs()[0]).toMatch(/^The arguments are cut short .* nothing was run\./);
    },
  );

  test("a call that filled the cap never runs, though the server closed it", async (context) => {
    const model = ({ turn, body }) => {
      const usage = { input: 900, output: body.max_tokens };
      return [{ ...call("write", stump), usage }, FIX, "Done."][turn];
    };
    const user = await setUpDefault(context, model, { files });
    const job = await user.fix();
    expect(user.read("sum.js")).toBe(FIXED + helpers(39));
    expect(job).toMatchObject(LANDED);
    expect(user.outputs()[0]).toMatch(/^Your reply was cut off/);
  });

  test.for([
    "// ... the rest stays as it is ...",
    "/* remaining functions unchanged */",
    "// (other helpers omitted for brevity)",
  ])("a rewrite that ends in %s loses no code", async (placeholder, context) => {
    const script = [write("sum.js", `${FIXED}${placeholder}\n`), FIX, "Done."];
    const user = await setUpDefault(context, script, { files });
    const job = await user.fix();
    expect(user.read("sum.js")).toBe(FIXED + helpers(39));
    expect(job).toMatchObject(LANDED);
  });

  test("a rewrite that drops most of a file is sent back, and lands if it comes again", async (context) => {
    const rewrite = write("sum.js", FIXED);
    const script = [rewrite, call("grep", { pattern: "times38" }), rewrite, "Done."];
    const user = await setUpDefault(context, script, { files });
    const job = await user.fix();
    expect(user.outputs()[1]).toContain("function times38(value)");
    expect(user.read("sum.js")).toBe(FIXED);
    expect(job).toMatchObject(LANDED);
  });

  test("line numbers that the model writes back never reach a file, and its own numbers stay", async (context) => {
    const settings = "name: shop\nport: 80\ndebug: false\n";
    const step = together(
      write("a.yml", "1: name: shop\n2: port: 81\n3: debug: false\n"),
      replace("b.yml", "2: port: 80\n3: debug: false", "2: port: 81\n3: debug: false"),
      write("ranks.yml", "1: gold\n2: silver\n3: copper\n"),
    );
    const files = {
      "a.yml": settings,
      "b.yml": settings,
      "ranks.yml": "1: gold\n2: silver\n3: tin\n",
    };
    const user = await setUpDefault(context, [step, "Done."], { files });
    await user.change();
    expect(Object.keys(files).map(user.read)).toEqual([
      settings.replace("80", "81"),
      settings.replace("80", "81"),
      "1: gold\n2: silver\n3: copper\n",
    ]);
  });

  test("line breaks that come escaped are refused, and escapes that are meant stay", async (context) => {
    const meant = 'process.stdout.write("one\\ntwo\\nthree\\n");\n';
    const step = together(write("say.js", meant), write("sum.js", FIXED.replaceAll("\n", "\\n")));
    const user = await setUpDefault(context, [step, FIX, "Done."]);
    await user.change();
    expect([user.read("sum.js"), user.read("say.js")]).toEqual([FIXED, meant]);
    expect(user.outputs()[0]).toMatch(/^The content is one line, with \\n where its line breaks/);
  });

  test("CRLF and a byte-order mark survive a write and an edit", async (context) => {
    const fromWindows = (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;
    const files = { "a.js": fromWindows(BUGGY), "b.js": fromWindows(BUGGY) };
    const step = together(write("a.js", FIXED), replace("b.js", "a - b;\n}", "a + b;\n}"));
    const user = await setUpDefault(context, [step, "Done."], { files });
    await user.change();
    expect(Object.keys(files).map(user.read)).toEqual([fromWindows(FIXED), fromWindows(FIXED)]);
  });

  test("an edit with spaces for tabs, or with no indentation, lands in the file's own", async (context) => {
    const before = "def f(x):\n\tif x:\n\t\treturn 1\n\treturn 0\n";
    const after = "def f(x):\n\tif x > 1:\n\t\treturn 2\n\treturn 0\n";
    const step = together(
      replace("a.py", "    if x:\n        return 1", "    if x > 1:\n        return 2"),
      replace("b.py", "if x:\nreturn 1", "if x > 1:\nreturn 2"),
    );
    const files = { "a.py": before, "b.py": before };
    const user = await setUpDefault(context, [step, "Done."], { files });
    await user.change();
    expect(Object.keys(files).map(user.read)).toEqual([after, after]);
  });

  test("an edit that misses is shown the nearest lines", async (context) => {
    const miss = replace("sum.js", "function sum(x, y) {\n  return x - y;", "function sum() {");
    const user = await setUpDefault(context, [miss, FIX, "Done."]);
    expect(await user.fix()).toMatchObject(LANDED);
    expect(user.outputs()[0]).toContain("function sum(a, b) {\n  return a - b;");
  });

  test("an edit under other names or as a JSON string, and JSON as an object, are repaired", async (context) => {
    const edits = [{ oldText: "a - b", newText: "a + b" }];
    const step = together(
      call("edit", { file_path: "a.js", old_string: "a - b", new_string: "a + b" }),
      call("edit", { path: "b.js", edits: JSON.stringify(edits) }),
      call("edit", JSON.stringify(JSON.stringify({ path: "c.js", edits }))),
      write("d.json", { name: "shop", ports: [80] }),
    );
    const files = { "a.js": BUGGY, "b.js": BUGGY, "c.js": BUGGY };
    const user = await setUpDefault(context, [step, "Done."], { files });
    await user.change();
    expect(Object.keys(files).map(user.read)).toEqual([FIXED, FIXED, FIXED]);
    expect(JSON.parse(user.read("d.json"))).toEqual({ name: "shop", ports: [80] });
  });
});

describe("the job goes on", () => {
  const files = { "a.txt": "port=8080\n" };
  const READ = call("read", { path: "a.txt" });
  const ANSWER = "The port is 8080.";
  const ANSWERED = { status: "completed", finalMessage: ANSWER };

  /** A reply that never ends, so that the job goes on only if we hang up. */
  const withNoEnd = (said) => (response) => {
    const events = toEvents("/chat/completions", said);
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.write(events.slice(0, -2).join(""));
  };

  test.for([
    ["Gemma's markup", '<|tool_call>call:read{path:<|"|>a.txt<|"|>}<tool_call|>'],
    ["Gemma's markup, with its special tokens stripped", "call:read{path:a.txt}"],
    [
      "DeepSeek's markup",
      '<｜DSML｜function_calls>\n<｜DSML｜invoke name="read">\n<｜DSML｜parameter name="path" string="true">a.txt</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜function_calls>',
    ],
  ])("a call that is left in %s runs", async ([, markup], context) => {
    const user = await setUpDefault(context, [markup, ANSWER], { files });
    expect(await user.ask("Which port?")).toMatchObject(ANSWERED);
    expect(user.outputs()).toEqual(["1: port=8080"]);
  });

  test.for(["Let me open the config file to check:", "I'll search for the port."])(
    "a model that says only %j is told to go on",
    async (announcement, context) => {
      const user = await setUpDefault(context, [announcement, READ, ANSWER], { files });
      expect(await user.ask("Which port?")).toMatchObject(ANSWERED);
      expect(user.outputs()[0]).toMatch(/^You said what you would do, but did not do it\./);
    },
  );

  test.for([
    ["a call that cannot be read", '<tool_call>{"name": "read", "arguments": {"path": "su'],
    ["a reply of thinking alone", { thoughts: [{ reasoning_content: "That should do it." }] }],
  ])("after %s the model is asked again, and its patch lands", async ([, slip], context) => {
    const user = await setUpDefault(context, [FIX, slip, "Done."]);
    expect(await user.fix()).toMatchObject({ ...LANDED, finalMessage: "Done.", attempts: 1 });
  });

  test("only three slips in a row fail a job", async (context) => {
    const user = await setUpDefault(context, ["", "", READ, "", "", "", ANSWER], { files });
    const job = await user.ask("Which port?");
    expect(user.bodies()).toHaveLength(6);
    expect(job).toMatchObject({ exitCode: 1, status: "failed", error: { code: "empty_reply" } });
  });

  test("a tool runs although markup follows its name", async (context) => {
    const step = call("read<|channel|>commentary", { path: "a.txt" });
    const user = await setUpDefault(context, [step, ANSWER], { files });
    expect(await user.ask("Which port?")).toMatchObject(ANSWERED);
    expect(user.outputs()).toEqual(["1: port=8080"]);
  });

  test("a call whose name is a number is shown a valid call", async (context) => {
    const user = await setUpDefault(context, [call(7, {}), READ, ANSWER], { files });
    expect(await user.ask("Which port?")).toMatchObject(ANSWERED);
    expect(user.outputs()[0]).toMatch(/^There is no tool "7"\..* read \{"path":"\.\.\."\}/);
  });

  test.for([
    ["Gemma", "<|channel>thought\nIt may be 80.\n<channel|>"],
    ["Mistral", "[THINK]It may be 80.[/THINK]"],
    ["GLM", "It may be 80.</think>"],
  ])("thinking in the markup of %s never reaches the caller", async ([, thinking], context) => {
    const user = await setUpDefault(context, [thinking + ANSWER], { files });
    expect(await user.ask("Which port?")).toMatchObject(ANSWERED);
  });

  test("all of 40 calls in one reply run", async (context) => {
    const names = Array.from({ length: 40 }, (_, at) => `note${10 + at}.txt`);
    const step = together(...names.map((name) => write(name, `${name}\n`)));
    const user = await setUpDefault(context, [step, "Done."]);
    const job = await user.change();
    expect(job.changedFiles).toEqual(names);
    expect(names.map(user.read)).toEqual(names.map((name) => `${name}\n`));
  });

  test("a stream that ignores the cap is stopped soon after it", async (context) => {
    // Each line has about 20 tokens, so this is three times the cap.
    const model = ({ turn, body }) =>
      turn > 0 ? ANSWER : withNoEnd({ text: makeProse(Math.ceil((3 * body.max_tokens) / 20)) });
    const user = await setUpDefault(context, model, { files });
    const job = await user.ask("Which port?", "--timeout-ms", "20000");
    expect(job.error).toBeUndefined();
    expect(job).toMatchObject(ANSWERED);
    expect(user.outputs()[0]).toMatch(/^Your reply was cut off/);
    expect(user.backend.requests[1].raw.length).toBeLessThan(4000);
  });

  const circles =
    "The port could be in the config. But the config may not have it. So I should think about where the port is. ".repeat(
      16,
    );

  test.for([
    ["words go", { text: circles }],
    ["thinking goes", { thoughts: [{ reasoning_content: circles }] }],
  ])(
    "a reply whose %s in circles is stopped early, and asked for again",
    async ([, said], context) => {
      const user = await setUpDefault(context, [withNoEnd(said), ANSWER], { files });
      const job = await user.ask("Which port?", "--timeout-ms", "20000");
      expect(job.error).toBeUndefined();
      expect(job).toMatchObject(ANSWERED);
      expect(user.outputs()[0]).toMatch(/^You were repeating yourself/);
      expect(user.bodies()[1].temperature).toBeGreaterThan(0);
    },
  );
});
