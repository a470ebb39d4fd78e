import { expect, test } from "vitest";
import { FrontierError } from "../base/errors.ts";
import { judgeAttempt } from "./judge-attempt.ts";

const GREEN = { exitCode: 0, output: "" };
const red = (output) => ({ exitCode: 1, output });
const stopped = (code) => ({ kind: "stopped", error: new FrontierError(code, "It stopped.") });
const NO_PATCH = { hasChanged: false, hasPatch: false };
const NO_CHECK = { failedAtStart: false, before: undefined, after: undefined };
const DONE = { kind: "done" };
const AFRESH = { kind: "afresh", inText: false };
const failed = (cause) => ({ kind: "failed", cause });

test.for([
  ["a patch that passes is done", { after: GREEN }, DONE],
  ["a patch with no check is done", NO_CHECK, DONE],
  ["a new failure goes on", { after: red("1 failed in 0.1s") }, { kind: "goOn" }],
  ["the same failure, but for its timing, starts afresh", {}, AFRESH],
  ["a failure in the last attempt is the check's", { isLast: true }, failed("check")],
  ["no patch starts afresh", NO_PATCH, AFRESH],
  ["no patch in the last attempt fails", { ...NO_PATCH, isLast: true }, failed("noChanges")],
  ["no patch and no check fails", { ...NO_PATCH, ...NO_CHECK }, failed("noChanges")],
  [
    "tools that changed nothing give way to text",
    { ...NO_PATCH, ...NO_CHECK, maySwitchToText: true },
    { kind: "afresh", inText: true },
  ],
  ["tools that changed something stay", { maySwitchToText: true }, AFRESH],
  [
    "a stopped worker that turned the check green is done",
    { result: stopped("timed_out"), after: GREEN },
    DONE,
  ],
  [
    "a check that was always green does not vouch for a stopped worker",
    { result: stopped("timed_out"), failedAtStart: false, after: GREEN },
    failed("worker"),
  ],
  ["a model's own fault starts afresh", { result: stopped("loop") }, AFRESH],
  [
    "a model's fault in the last attempt fails",
    { result: stopped("loop"), isLast: true },
    failed("worker"),
  ],
  ["a server's fault fails at once", { result: stopped("backend_error") }, failed("worker")],
])("%s", ([, given, verdict]) => {
  const { failedAtStart, before, after, ...facts } = {
    result: { kind: "answered" },
    hasChanged: true,
    hasPatch: true,
    maySwitchToText: false,
    isLast: false,
    failedAtStart: true,
    before: red("2 failed in 0.3s"),
    after: red("2 failed in 0.4s"),
    ...given,
  };
  expect(judgeAttempt({ ...facts, checks: { failedAtStart, before, after } })).toEqual(verdict);
});
