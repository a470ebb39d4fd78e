// State that an earlier version stored must open whole.
//
// `fixtures/state-v1` is the state folder that commit 97040a0 wrote while it ran the jobs below
// against scripted servers. Its two paths were replaced by made-up ones, and its copies, queues,
// config and signing key were left out. Never edit it: a new format gets a new fixture.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sha256 } from "../adapter/base/hash.ts";
import { dayOf } from "../adapter/ledger/ledger.ts";
import { makeFolder, makeRepository, writeFiles } from "./support/folders.ts";
import { need, ROOT } from "./support/programs.ts";
import { call } from "./support/scripted-server.ts";
import { makeUser, serve } from "./support/user.ts";

const FIXTURE = join(ROOT, "conformance/fixtures/state-v1");
const STORED_STATE = "/made-up/state";
const STORED_WORKSPACE = "/made-up/project";
const STORED_DAY = "2027-01-02";

const READ_JOB = "j91fe4133";
const FAILED_JOB = "dbcc96db4";
const APPLIED_JOB = "b4953b872";
const PROPOSED_JOB = "k6c592070";

const BUG = "module.exports = (a, b) => a - b;\n";
const FIX = "module.exports = (a, b) => a + b;\n";
const OLD_NOTES = "The sum is wrong.\n";
const NEW_NOTES = "The sum is right.\n";

/** The workspace as the stored jobs left it. */
const FILES = {
  "sum.js": FIX,
  "sum.test.js": 'process.exit(require("./sum.js")(1, 2) === 3 ? 0 : 1);\n',
  "notes.txt": OLD_NOTES,
  "frontier.config.json": '{ "advisor": { "usdPerDay": 7 } }\n',
};

test("usage counts the stored ledger", async () => {
  const user = await setUp();
  const { week, refusals } = await user.json(["usage"]);
  expect(week).toMatchObject({
    local: { requests: 7, tokens: 2008, costUsd: 0 },
    frontier: { requests: 1, tokens: 201, costUsd: 0.001165 },
  });
  expect(refusals).toEqual({ untrusted_config: 1, halted: 1 });
});

test("status lists every stored job, newest first", async () => {
  const user = await setUp();
  const { jobs } = await user.json(["status"]);
  expect(jobs).toMatchObject([
    { jobId: PROPOSED_JOB, status: "completed", harness: "codex", applied: false },
    { jobId: APPLIED_JOB, status: "completed", harness: "pi", applied: true },
    { jobId: FAILED_JOB, status: "failed", harness: "reader" },
    { jobId: READ_JOB, status: "completed", harness: "reader" },
  ]);
});

test.for([
  {
    kind: "read",
    jobId: READ_JOB,
    result: {
      exitCode: 0,
      finalMessage: "The function subtracts.",
      usage: { inputTokens: 591, outputTokens: 22 },
    },
    shown: "The function subtracts.",
    logged: "sum.js",
  },
  {
    kind: "failed",
    jobId: FAILED_JOB,
    result: { exitCode: 1, finalMessage: "", error: { code: "auth_failed" } },
    shown: "HTTP 401: Wrong key.",
    logged: "Count the tests.",
  },
  {
    kind: "applied",
    jobId: APPLIED_JOB,
    result: { exitCode: 0, finalMessage: "It adds now.", changedFiles: ["sum.js"], verified: true },
    shown: `frontier undo ${APPLIED_JOB}`,
    logged: "node sum.test.js",
  },
  {
    kind: "proposed",
    jobId: PROPOSED_JOB,
    result: { exitCode: 0, changedFiles: ["notes.txt"], verified: false },
    shown: "--no-apply was given",
    logged: "> notes.txt",
  },
])("result and logs open the stored $kind job", async ({ jobId, result, shown, logged }) => {
  const user = await setUp();
  expect(await user.json(["result", jobId])).toMatchObject({ jobId, ...result });
  const text = await user.frontier(["result", jobId], { all: true });
  expect(text.all).toContain(shown);
  const logs = await user.frontier(["logs", jobId]);
  expect(logs).toMatchObject({ exitCode: 0, stdout: expect.stringContaining(logged) });
});

test("the stored read job resumes with its history and its piped input", async () => {
  const user = await setUp([call("read", { path: "stdin" }), "It got -1."]);
  const job = await user.json(["delegate", "What did it get?", "--resume", READ_JOB]);
  expect(job).toMatchObject({ status: "completed", finalMessage: "It got -1." });
  const [first, second] = user.backend.requests;
  expect(first.raw).toMatch(
    /Why does the test fail\?.*a - b.*The function subtracts\..*What did it get\?/s,
  );
  expect(second.last).toContain("expected 3, got -1");
});

test("a stored write job resumes, lands with its patch, and chains its receipt", async (context) => {
  need(context, "bwrap");
  const write = call("write", { path: "more.txt", content: "More.\n" });
  const user = await setUp([write, "I added more."]);
  const job = await user.json([
    "delegate",
    "Add more.",
    "--write",
    `--resume=${PROPOSED_JOB}`,
    "--verify=node sum.test.js",
    "--harness=editor",
  ]);
  expect(job).toMatchObject({
    status: "completed",
    changedFiles: ["more.txt", "notes.txt"],
    verified: true,
    applied: true,
  });
  expect(user.backend.requests[0].raw).toMatch(/Update the notes\..*The notes are current\./s);
  expect(user.read("notes.txt")).toBe(NEW_NOTES);
  expect(user.read("more.txt")).toBe("More.\n");

  // Verification fails unless `prior.json` is the record that the new receipt follows.
  const { folder, verification } = await exportAndVerify(user, job.jobId);
  expect(verification).toMatchObject({ outcome: "verified", exitCode: 0 });
  const storedHead = readFileSync(join(FIXTURE, "jobs", PROPOSED_JOB, "receipt/aar.json"), "utf8");
  expect(readFileSync(join(folder, "prior.json"), "utf8")).toBe(storedHead);
});

test("the stored proposal can be shown, applied and undone", async () => {
  const user = await setUp();
  const { diff } = await user.json(["diff", PROPOSED_JOB]);
  expect(diff).toContain(`-${OLD_NOTES}+${NEW_NOTES}`);
  expect(await user.json(["apply", PROPOSED_JOB])).toMatchObject({ applied: true, exitCode: 0 });
  expect(user.read("notes.txt")).toBe(NEW_NOTES);
  expect(await user.json(["undo", PROPOSED_JOB])).toMatchObject({ applied: false, exitCode: 0 });
  expect(user.read("notes.txt")).toBe(OLD_NOTES);
});

test("the patch that was stored as applied can be undone and applied again", async () => {
  const user = await setUp();
  expect(await user.json(["undo", APPLIED_JOB])).toMatchObject({ applied: false, exitCode: 0 });
  expect(user.read("sum.js")).toBe(BUG);
  expect(await user.json(["apply", APPLIED_JOB])).toMatchObject({ applied: true, exitCode: 0 });
  expect(user.read("sum.js")).toBe(FIX);
});

test("the stored receipts export and verify", async () => {
  const user = await setUp();
  const applied = await exportAndVerify(user, APPLIED_JOB);
  expect(applied.verification).toMatchObject({ level: "L2", outcome: "verified", problems: [] });
  const proposed = await exportAndVerify(user, PROPOSED_JOB);
  expect(proposed.verification).toMatchObject({ level: "L2", problems: [] });
});

test("the stored trust holds, until the workspace's config changes", async () => {
  const user = await setUp(["Done."]);
  expect(await user.json(["usage"])).toMatchObject({ budget: { usdPerDay: 7 } });
  expect(await user.json(["delegate", "Work."])).toMatchObject({ status: "completed" });
  writeFiles(user.workspace, { "frontier.config.json": '{ "advisor": { "usdPerDay": 8 } }\n' });
  expect(await user.json(["delegate", "Work."])).toMatchObject({
    status: "refused",
    error: { code: "untrusted_config" },
  });
});

/** A user who has the stored state. Their backend gives the `replies`, one for each request. */
async function setUp(replies = []) {
  const backend = await serve(() => replies.shift());
  const user = makeUser({ backend, workspace: makeRepository(FILES) });
  for (const path of readdirSync(FIXTURE, { recursive: true, encoding: "utf8" })) {
    if (statSync(join(FIXTURE, path)).isFile()) restoreFile(path, user);
  }
  const read = (path) => readFileSync(join(user.workspace, path), "utf8");
  return Object.assign(user, { backend, read });
}

/** Copies one file of the fixture into the user's state, as if it had been written there. */
function restoreFile(storedPath, { state, workspace }) {
  let path = storedPath;
  let text = readFileSync(join(FIXTURE, storedPath), "utf8")
    .replaceAll(STORED_STATE, state)
    .replaceAll(STORED_WORKSPACE, workspace);
  if (path.startsWith("ledger")) {
    // `usage` covers only the last seven days, so the ledger's one day becomes today.
    const today = dayOf(new Date());
    path = path.replace(STORED_DAY, today);
    text = text.replaceAll(STORED_DAY, today);
  }
  // A record of trust is named after the path of the config that it covers.
  const trustName = (folder) => sha256(`${folder}/frontier.config.json`);
  path = path.replace(trustName(STORED_WORKSPACE), trustName(workspace));
  writeFiles(state, { [path]: text });
}

async function exportAndVerify(user, jobId) {
  const folder = makeFolder();
  await user.frontier(["receipt", "export", jobId, "--out", folder]);
  const verification = await user.json(["receipt", "verify", "aar.json", "--did-json=did.json"], {
    cwd: folder,
  });
  return { folder, verification };
}
