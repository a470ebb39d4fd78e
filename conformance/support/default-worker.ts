// A user who names no harness, a small project with a bug, and scripts for the model that works on it.
import { call } from "./scripted-server.ts";
import { setUp } from "./workers.ts";

export const BUGGY = "function sum(a, b) {\n  return a - b;\n}\n\nmodule.exports = { sum };\n";
export const FIXED = BUGGY.replace("a - b", "a + b");
export const PROJECT = {
  "sum.js": BUGGY,
  "sum.test.js": 'require("assert").equal(require("./sum.js").sum(1, 2), 3);\n',
};
export const CHECK = "node sum.test.js";
/** The step that fixes the project's bug. */
export const FIX = replace("sum.js", "a - b", "a + b");
/** What a job holds when its patch passed the check and reached the workspace. */
export const LANDED = { status: "completed", verified: true, applied: true };

/** A list of steps is played one for each request, across attempts and jobs. Its last is repeated. */
export async function setUpDefault(context, script, options = {}) {
  let played = 0;
  const inOrder = () => script[Math.min(played++, script.length - 1)];
  const play = Array.isArray(script) ? inOrder : script;
  const user = await setUp(context, "editor", play, { files: PROJECT, ...options });
  const ask = (task, ...flags) => user.json(["delegate", ...flags, "--", task]);
  return Object.assign(user, {
    ask,
    /** A write job with no check. */
    change: (...flags) => ask("Make the change.", "--write", ...flags),
    /** A write job on the project's bug, with its check. */
    fix: (...flags) => ask("Fix the bug.", "--write", "--verify", CHECK, ...flags),
    bodies: () => user.backend.requests.map(({ body }) => body),
  });
}

/** A step that replaces a piece of a file. */
export function replace(path, oldText, newText) {
  return call("edit", { path, edits: [{ oldText, newText }] });
}

/** One step that makes the calls of all these. */
export function together(...steps) {
  return { calls: steps.flatMap(({ calls }) => calls) };
}

/** `count` lines, each made from its number. */
export function makeLines(count, makeLine) {
  return Array.from({ length: count }, (_, at) => `${makeLine(at)}\n`).join("");
}

/** Lines of about 80 characters that never repeat, and so cannot be folded. */
export function makeProse(count, seed = 1) {
  const words =
    "the order was sent from our store when each client paid for some small green table and then left with many other things".split(
      " ",
    );
  let state = seed;
  const nextWord = () => {
    state = (state * 48_271) % 2_147_483_647;
    return words[state % words.length];
  };
  return makeLines(count, () => Array.from({ length: 16 }, nextWord).join(" "));
}
