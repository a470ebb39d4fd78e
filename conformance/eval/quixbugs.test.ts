import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { CACHE } from "../live/programs.ts";
import { makeFolder } from "../support/folders.ts";
import { need } from "../support/programs.ts";
import { call } from "../support/scripted-server.ts";
import { makeUser, serve } from "../support/user.ts";
import { chooseQuixBugs, orderBySeed } from "./quixbugs.ts";
import { rowsOf, runEval } from "./run-eval.ts";
import { checkTask } from "./task.ts";

const BUGGY = "def double(n):\n    return n + 2\n";
const CORRECT = "def double(n):\n    return n * 2\n";
const usage = { input: 1000, output: 100 };

test("the seed stays as it was fixed, and the draw ignores the order of the files", () => {
  const names = ["gcd", "sqrt", "bucketsort", "to_base", "flatten"];
  const order = ["flatten", "bucketsort", "sqrt", "to_base", "gcd"];
  expect(orderBySeed(names)).toEqual(order);
  expect(orderBySeed(names.toReversed())).toEqual(order);
});

test("the first 16 sound programs are held out, and the others are for tuning", async (context) => {
  need(context, "bwrap");
  // A stand-in for pytest keeps these 72 checks quick.
  const bin = makeFolder();
  const script = `#!/bin/sh\ngrep -qF '*' python_programs/*.py && echo "1 passed"\n`;
  writeFileSync(join(bin, "pytest"), script, { mode: 0o755 });
  addToPath(bin);
  const names = orderBySeed([..."abcdefghijklmnopqrs"]);
  const [unfixable, unbroken, ...sound] = names;
  const checkout = makeCheckout(names, {
    [`correct_python_programs/${unfixable}.py`]: BUGGY,
    [`python_programs/${unbroken}.py`]: CORRECT,
  });
  const printed = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => printed.mockRestore());
  const idsOf = async (set) => (await chooseQuixBugs(checkout, set)).map(({ id }) => id);

  expect(await idsOf("held-out")).toEqual(sound.slice(0, 16));
  expect(printed.mock.calls.flat()).toEqual([
    `${unfixable} is left out, because its solution fails.`,
    `${unbroken} is left out, because its bug passes.`,
  ]);
  expect(await idsOf("tuning")).toEqual(sound.slice(16));
});

test("a task holds no solution, and neither a changed test nor an exit passes", async (context) => {
  addPytest(context);
  const [task] = await chooseQuixBugs(makeCheckout(["one", "two"]), "one");
  const testPath = "python_testcases/test_one.py";
  expect(Object.keys(task.files)).toEqual([task.program, testPath, "conftest.py"]);
  const check = (change) => checkTask(task, "", makeFolder({ ...task.files, ...change }));
  expect(await check(task.solution)).toBe(true);
  expect(await check({ [testPath]: "def test_nothing():\n    pass\n" })).toBe(false);
  expect(await check({ [task.program]: "import os\nos._exit(0)\n" })).toBe(false);
});

test("a run resumes after its last whole result, with the server's counts", async (context) => {
  addPytest(context);
  const backend = await serve(({ turn, raw }) => {
    const path = /python_programs\/\w+\.py/.exec(raw)[0];
    return {
      ...(turn > 0 ? { text: "Fixed." } : call("write", { path, content: CORRECT })),
      usage,
    };
  });
  const user = makeUser({ env: { PATH: process.env.PATH } });
  const out = makeFolder();
  const configs = { local: { baseUrl: backend.baseUrl } };
  const flags = ["--quixbugs", makeCheckout(["one", "two"]), "--out", out];
  await runEval(user, configs, "one", ...flags);
  const firstRequests = backend.requests.length;
  appendFileSync(join(out, "local.jsonl"), '{"task":"two","outc');

  const resumed = await runEval(user, configs, "one,two", ...flags);
  expect(resumed.stderr).toMatch(
    /one: pass \(.* s, from an earlier run\)\nlocal two: pass \(.* s\)/,
  );
  const requests = backend.requests.length;
  expect(requests).toBe(2 * firstRequests);
  const counts = [requests, 0, requests * 1100, requests * 1000, 0, requests * 100, 0];
  expect(rowsOf(resumed)).toEqual([["local", "2/2", ...counts.map(String), "unknown"]]);
  const saved = readFileSync(join(out, "local.jsonl"), "utf8").trim().split("\n");
  expect(saved.map((line) => JSON.parse(line).task)).toEqual(["one", "two"]);
});

// Aider is a large download, so this runs only where the eval has already installed it.
test.runIf(existsSync(join(CACHE, "aider/bin/aider")))(
  "Aider starts from the failure, and gets its attempts whether or not it edits",
  async (context) => {
    addPytest(context);
    const listing = (name, code) => `python_programs/${name}.py\n\`\`\`\n${code}\`\`\`\n`;
    const replies = [
      "It looks right to me.",
      listing("one", CORRECT),
      listing("two", BUGGY),
      "I see no other fault.",
    ];
    const backend = await serve(() => ({ text: replies.shift(), usage }));
    const user = makeUser({ env: { PATH: process.env.PATH, FRONTIER_TEST_PROGRAMS: CACHE } });
    const configs = { aider: { baseUrl: backend.baseUrl, worker: { attempts: 2 } } };
    const checkout = makeCheckout(["one", "two"]);
    const result = await runEval(user, configs, "one,two", "--quixbugs", checkout);
    expect(result.stderr).toMatch(/aider one: pass .*\naider two: wrong /);
    expect(rowsOf(result)[0].slice(0, 5)).toEqual(["aider", "1/2", "4", "0", "4400"]);
    expect(backend.requests[0].raw).toContain("assert 7 == 10");
  },
);

/** A folder in the shape of QuixBugs, where every program has the same bug. */
function makeCheckout(names, changes = {}) {
  const files = { "conftest.py": "" };
  for (const name of names) {
    files[`python_programs/${name}.py`] = BUGGY;
    files[`correct_python_programs/${name}.py`] = CORRECT;
    files[`python_testcases/test_${name}.py`] =
      `from python_programs.${name} import double\ndef test_five():\n    assert double(5) == 10\n`;
  }
  return makeFolder({ ...files, ...changes });
}

function addPytest(context) {
  need(context, "bwrap");
  addToPath(dirname(need(context, "python")));
}

function addToPath(folder) {
  vi.stubEnv("PATH", folder + delimiter + process.env.PATH);
  onTestFinished(() => vi.unstubAllEnvs());
}
