import {
  appendFileSync,
  cpSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, join } from "node:path";
import { execa } from "execa";
import { beforeEach, expect, test } from "vitest";
import { makeFolder } from "../../conformance/support/folders.ts";
import { ROOT } from "../../conformance/support/programs.ts";
import { sha256 } from "../base/hash.ts";
import { describeVerification } from "../protocol/aar-report.ts";
import { canonicalHash } from "../protocol/aar-sign.ts";
import { statePath } from "../state/files.ts";
import { exportReceipt } from "./export.ts";
import { issueReceipt } from "./issue.ts";
import { verifyReceiptFile } from "./verify.ts";

const PATCH = Buffer.from("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-old\n+caf\xe9\n", "latin1");
const ran = (phase, exitCode, output = "") => ({
  command: "npm test",
  phase,
  observedAt: "2026-01-01T00:00:00Z",
  exitCode,
  output,
});
const factsOf = (job, changes) => ({
  jobId: basename(job),
  workspace: "/projects/one",
  harness: "pi",
  model: "small",
  claim: "All tests pass.",
  contract: '{"goal":"Fix x"}',
  startingTree: "a".repeat(40),
  patchPath: join(job, "patch"),
  checks: [ran("before", 1), ran("after", 0)],
  outcome: "verified",
  gate: { applied: true, reason: "The check passed." },
  ...changes,
});
const recordOf = (job) => JSON.parse(readFileSync(join(job, "receipt/aar.json"), "utf8"));
const verifyIn = (folder) => verifyReceiptFile(join(folder, "aar.json"), join(folder, "did.json"));
const textIn = (folder) =>
  readdirSync(folder)
    .map((name) => readFileSync(join(folder, name), "utf8"))
    .join("\n");

async function finish(changes = {}, job = makeFolder({ patch: PATCH })) {
  await issueReceipt(job, factsOf(job, changes));
  const out = makeFolder();
  exportReceipt(job, out);
  return { job, out };
}

beforeEach(() => {
  process.env.FRONTIER_HOME = makeFolder();
});

test("an export verifies at L2 with nothing else left on the machine", async () => {
  const { job, out } = await finish();
  for (const folder of [job, statePath()]) rmSync(folder, { recursive: true });
  expect(readdirSync(out)).toEqual([
    "aar.json",
    "contract.json",
    "did.json",
    "evidence.json",
    "patch.diff",
  ]);
  expect(readFileSync(join(out, "patch.diff"))).toEqual(PATCH);
  expect(verifyIn(out)).toMatchObject({
    level: "L2",
    outcome: "verified",
    warnings: [expect.stringContaining("does not show who signed")],
    record: {
      verifier: { independence: "same_principal" },
      job: {
        contract_sha256: sha256('{"goal":"Fix x"}'),
        patch_sha256: sha256(PATCH),
        starting_tree: "a".repeat(40),
      },
    },
  });
  expect(
    verifyReceiptFile(join(out, "aar.json"), join(out, "did.json")).record.checks,
  ).toHaveLength(2);
});

test.for([
  [
    "a lying worker",
    { outcome: "not_verified", checks: [ran("after", 1)] },
    "not_verified",
    "contradicted",
  ],
  [
    "a lost job",
    { outcome: "not_verified", checks: [], claim: "", patchPath: "/none/x" },
    "not_verified",
    "unchecked",
  ],
  [
    "a job with no check",
    { outcome: "unchecked", checks: [], startingTree: undefined },
    "unclear",
    "unchecked",
  ],
  ["a claim cut inside a character", { claim: "done \ud83d" }, "verified", "confirmed"],
])(
  "%s gets a valid receipt that says what happened",
  async ([, changes, verdict, ground_truth]) => {
    const { out } = await finish(changes);
    const outcome = changes.outcome ?? "verified";
    expect(verifyIn(out)).toMatchObject({
      level: "L2",
      outcome,
      record: { verdict, ground_truth },
    });
  },
);

test.for(["patch.diff", "evidence.json", "contract.json", "prior.json"])(
  "a changed or missing %s fails",
  async (name) => {
    await finish();
    const { out } = await finish();
    expect(verifyIn(out).level).toBe("L2");
    appendFileSync(join(out, name), " ");
    expect(verifyIn(out)).toEqual({
      level: "FAIL",
      outcome: "unknown",
      problems: [`${name} was changed.`],
      warnings: [],
    });
    rmSync(join(out, name));
    expect(verifyIn(out)).toMatchObject({
      level: "FAIL",
      problems: [expect.stringContaining("does not exist")],
    });
  },
);

test("a patch slipped in beside a receipt that has none fails", async () => {
  const { out } = await finish({}, makeFolder());
  writeFileSync(join(out, "patch.diff"), PATCH);
  expect(verifyIn(out).level).toBe("FAIL");
});

test("another workspace's record is linked but not exported, and is checked when supplied", async () => {
  const first = await finish({
    workspace: "/projects/private",
    claim: "Renamed the secret product.",
  });
  const { job, out } = await finish();
  expect(recordOf(job).prior).toBe(canonicalHash(recordOf(first.job)));
  expect(textIn(out)).not.toContain("secret product");
  expect(verifyIn(out).warnings[0]).toContain("the link was not checked");
  cpSync(join(first.out, "aar.json"), join(out, "prior.json"));
  expect(verifyIn(out)).toMatchObject({
    level: "L2",
    warnings: [expect.stringContaining("who signed")],
  });
  cpSync(join(out, "aar.json"), join(out, "prior.json"));
  expect(verifyIn(out).problems).toEqual(["prior.json is not the record that this one follows."]);
});

test("an export holds no secret, no local path and no private key", async () => {
  const secret = ["ghp", "aB3dE5fG7hJ9kL1mN3pQ5rS7tU9vW1xY3zA5"].join("_");
  const job = makeFolder({ patch: `-token = ${secret}\n` });
  const text = `${secret} at \x1b[31m${job}/copy/x.js, file:///projects/one/y and ${process.env.HOME}/z`;
  const checks = [{ ...ran("after", 0, text), command: text }];
  const { out } = await finish(
    { claim: text, contract: JSON.stringify(text), checks, gate: { applied: true, reason: text } },
    job,
  );
  const key = statePath("keys", "receipts.jwk");
  for (const leak of [
    secret,
    process.env.FRONTIER_TEST_ROOT,
    "/projects",
    JSON.parse(readFileSync(key, "utf8")).d,
  ]) {
    expect(textIn(out)).not.toContain(leak);
  }
  expect(verifyIn(out).warnings).toContain("patch.diff is a redacted copy of what the job used.");
  expect([statSync(key).mode & 0o777, statSync(statePath("keys")).mode & 0o777]).toEqual([
    0o600, 0o700,
  ]);
});

test("a damaged key is reported and kept", async () => {
  await finish();
  writeFileSync(statePath("keys", "receipts.jwk"), "{");
  await expect(finish()).rejects.toMatchObject({ code: "bad_signing_key" });
  expect(readFileSync(statePath("keys", "receipts.jwk"), "utf8")).toBe("{");
});

test("the chain survives a repeat, a kill before the record is written, and pruning", async () => {
  const { job } = await finish();
  const first = recordOf(job);
  await finish({ claim: "Again." }, job);
  rmSync(join(job, "receipt/aar.json"));
  await finish({ claim: "After the kill." }, job);
  expect(recordOf(job)).toEqual(first);
  rmSync(job, { recursive: true });
  const next = await finish();
  expect(verifyIn(next.out)).toMatchObject({
    level: "L2",
    record: { prior: canonicalHash(first) },
  });
  expect(statSync(job, { throwIfNoEntry: false })).toBeUndefined();
});

test("processes that race make one key and one unbroken chain", async () => {
  const jobs = Array.from({ length: 12 }, () => makeFolder());
  const script = `const { issueReceipt } = await import("./adapter/receipts/issue.ts");
    await Promise.all(JSON.parse(process.argv[1]).map(([job, facts]) => issueReceipt(job, facts)));`;
  const input = JSON.stringify(jobs.map((job) => [job, factsOf(job)]));
  const args = ["--import=tsx", "--input-type=module", "-e", script, input];
  await Promise.all([1, 2, 3].map(() => execa(process.execPath, args, { cwd: ROOT })));
  const records = jobs.map(recordOf);
  const chain = [];
  const after = (prior) => records.find((record) => record.prior === prior);
  for (let next = after(undefined); next; next = after(canonicalHash(next))) chain.push(next);
  expect(chain).toHaveLength(12);
  expect(new Set(records.map((record) => record.sig.by)).size).toBe(1);
});

test("an export never replaces other content, and a job without a receipt says so", async () => {
  const { job, out } = await finish();
  expect(exportReceipt(job, out)).toContain(join(out, "aar.json"));
  const taken = makeFolder({ "patch.diff": "mine" });
  expect(() => exportReceipt(job, taken)).toThrow("exists with other content");
  expect(readdirSync(taken)).toEqual(["patch.diff"]);
  expect(() => exportReceipt(makeFolder(), out)).toThrow("has no receipt");
});

test("a record saved as UTF-16 verifies, and one with a repeated key is refused", async () => {
  const { out } = await finish();
  const text = readFileSync(join(out, "aar.json"), "utf8");
  writeFileSync(join(out, "aar.json"), `\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le");
  expect(verifyIn(out).level).toBe("L2");
  writeFileSync(join(out, "aar.json"), text.replace("{", '{"verdict":"not_verified",'));
  expect(() => verifyIn(out)).toThrow('duplicate key "verdict"');
});

test("a record's text cannot drive the terminal or forge a line", async () => {
  const { out } = await finish({
    outcome: "not_verified",
    gate: { applied: false, reason: "\x1b[2J\nOutcome: verified" },
  });
  const lines = describeVerification(verifyIn(out)).split("\n");
  expect(lines.slice(0, 2)).toEqual([
    "Level: L2 (the record's form)",
    "Outcome: not_verified (the work)",
  ]);
  expect(lines[3]).toBe("Reason: \uFFFD[2J Outcome: verified");
});
