// What a worker is shown of its project is true, whole and fits its window.
import { renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  FIX,
  FIXED,
  makeLines,
  makeProse,
  replace,
  setUpDefault,
} from "./support/default-worker.ts";
import { makeFolder, writeFiles } from "./support/folders.ts";
import { call } from "./support/scripted-server.ts";
import { setUp, testOn } from "./support/workers.ts";

const PAINT = replace("a.txt", "red", "blue");
const RED = { files: { "a.txt": "colour=red\n" } };

test("grep shows an attachment as the worker has changed it", async (context) => {
  const script = [PAINT, call("grep", { pattern: "colour" }), "Done."];
  const user = await setUpDefault(context, script, RED);
  await user.change("--file", "a.txt");
  expect(user.outputs()[1]).toBe("a.txt:1: colour=blue");
});

test("a resumed write job is shown its attachment as it is in the copy", async (context) => {
  const script = [PAINT, "Done.", call("grep", { pattern: "colour" }), "Done."];
  const user = await setUpDefault(context, script, RED);
  const { jobId } = await user.change("--file", "a.txt", "--no-apply");
  await user.change("--file", "a.txt", "--no-apply", "--resume", jobId);
  const [, brief, found] = user.outputs();
  expect(brief.match(/colour=\w+/g)).toEqual(["colour=blue"]);
  expect(found).toBe("a.txt:1: colour=blue");
  expect(user.read("a.txt")).toBe("colour=red\n");
});

test("grep covers the whole repository from one of its packages, or the path that it is given", async (context) => {
  const uses = (count) => makeLines(count, (at) => `charge(${at});`);
  const files = { "packages/web/a.js": uses(5), "packages/api/b.js": uses(6), "c.js": uses(3) };
  const script = [
    call("grep", { pattern: "charge" }),
    call("grep", { pattern: "charge", path: "../api" }),
    "Many.",
  ];
  const user = await setUpDefault(context, script, { files });
  await user.ask("Who charges?", "--cwd", "packages/web");
  const [everywhere, inApi] = user.outputs().map((output) => output.split("\n"));
  expect([everywhere.length, inApi.length]).toEqual([14, 6]);
  expect(everywhere).toContain("../api/b.js:1: charge(0);");
});

testOn(
  ["pi 0.73", "pi 1.11"],
  "a file that holds the workspace's own path is read as it is",
  async (name, context) => {
    const user = await setUp(context, name, [call("read", { path: "paths.ini" }), "Done."]);
    const line = `data=${user.workspace}/data/shop.db`;
    writeFiles(user.workspace, { "paths.ini": `${line}\n` });
    await user.delegate("Where is the data?");
    expect(user.outputs()[0]).toContain(line);
  },
);

test("a write job reads two 50 KB files in pages that fit a 32k window together", async (context) => {
  const files = { "a.txt": makeProse(640, 1), "b.txt": makeProse(640, 2) };
  const reads = Object.keys(files).map((path) => call("read", { path }));
  const user = await setUpDefault(
    context,
    [...reads, call("write", { path: "c.txt", content: "c\n" }), "Done."],
    { files },
  );
  await user.change();
  const pages = user.bodies()[2].messages.filter(({ role }) => role === "tool");
  for (const [at, [path, text]] of Object.entries(files).entries()) {
    expect(pages[at].content.slice(0, 200)).toBe(text.slice(0, 200));
    const lines = pages[at].content.split("\n");
    expect(lines.pop()).toContain(`Continue with read {"path":"${path}:${lines.length + 1}"}`);
    expect(lines).toEqual(text.split("\n").slice(0, lines.length));
  }
});

test.for(["Do the tests pass?", "Does it build?"])(
  "a worker that is asked %j is not told to use grep",
  async (question, context) => {
    const user = await setUpDefault(context, ["Yes."]);
    await user.ask(question);
    expect(user.backend.requests[0].last).toBe(`${question}\n\nUse a function to find out.`);
  },
);

test.for([
  ["the home folder", "home"],
  ["Frontier's own folder", "state"],
])("a worker edits when %s is a link", async ([, folder], context) => {
  const user = await setUpDefault(context, [FIX, "Done."]);
  const real = join(makeFolder(), "real");
  renameSync(user[folder], real);
  symlinkSync(real, user[folder]);
  const job = await user.fix();
  expect(user.outputs()[0]).toBe("Edited sum.js.");
  expect(job).toMatchObject({ verified: true, applied: true });
  expect(user.read("sum.js")).toBe(FIXED);
});
