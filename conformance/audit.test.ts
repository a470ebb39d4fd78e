import { generateKeyPairSync } from "node:crypto";
import {
  appendFileSync,
  chmodSync,
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { join } from "node:path";
import { Check } from "@sinclair/typebox/value";
import { build } from "esbuild";
import { execa } from "execa";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { sha256 } from "../adapter/base/hash.ts";
import { runAudit, verifyAudit } from "../adapter/index.ts";
import { createDidDocument, signReceipt } from "../adapter/protocol/aar-sign.ts";
import { verifyReceiptFile } from "../adapter/receipts/verify.ts";
import { EvidenceSchema } from "../schemas/evidence.ts";
import { git, makeFolder, makeRepository, writeFiles } from "./support/folders.ts";
import { ROOT } from "./support/programs.ts";

const DID = "did:web:auditor.test";
const LOOP = "while True:\n  step()\n";
const REST = "proposed_by = ratified_by = acceptance_tests\ncheckpoint(worker_cmd)\n";
const { privateKey } = generateKeyPairSync("ed25519");
const jwk = privateKey.export({ format: "jwk" });
const keys = makeFolder({
  "hush.jwk": JSON.stringify(jwk),
  "did.json": JSON.stringify(createDidDocument(DID, privateKey)),
});
const signing = { signKey: join(keys, "hush.jwk"), didJson: join(keys, "did.json") };
const SIGN = ["--sign-key", signing.signKey, "--did-json", signing.didJson];
const bundle = join(makeFolder(), "audit.mjs");

const cli = (args, cwd = keys, program = bundle) =>
  execa(process.execPath, [program, ...args], { cwd, reject: false });
const readJson = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));
const verify = (out, target) =>
  verifyAudit({
    evidence: join(out, "evidence.json"),
    aar: join(out, "aar.json"),
    didJson: signing.didJson,
    target,
  });

async function audit(target, options = {}) {
  const { out, text } = await runAudit({ target, out: makeFolder(), ...options });
  const written = readdirSync(out).map((name) => readFileSync(join(out, name), "utf8"));
  return { out, all: [text, ...written].join("\n"), ...readJson(out, "evidence.json") };
}

beforeAll(() => {
  const js =
    'import{createRequire as _r}from"node:module";const require=_r(import.meta.url),__filename="";';
  const entryPoints = [join(ROOT, "cli/frontier-audit.ts")];
  const mainFields = ["module", "main"];
  return build({
    entryPoints,
    outfile: bundle,
    bundle: true,
    format: "esm",
    platform: "node",
    mainFields,
    banner: { js },
  });
});

test("a signed run writes upstream's files, and verifies anywhere", async () => {
  const repository = makeRepository({ "a.py": LOOP + REST });
  const cwd = makeFolder();
  const run = await cli(["run", repository, ...SIGN, "--min-level", "2"], cwd);
  expect([run.exitCode, run.stdout.split("\n")[0]]).toEqual([
    0,
    "Static candidate: Machine-L2 Instrumented (files scored: 1)",
  ]);
  const out = makeFolder();
  cpSync(join(cwd, "frontier-audit-evidence"), out, { recursive: true });
  expect(readdirSync(out).join(" ")).toBe(
    "aar-verify.txt aar.json evidence.json evidence.md kit-packet.md kit-score.json signature.json",
  );
  const evidence = readJson(out, "evidence.json");
  expect(Check(EvidenceSchema, evidence)).toBe(true);
  expect(evidence.preflight).toMatchObject({
    branch: "main",
    dirty: false,
    tracked_diff_sha256: sha256(""),
  });
  expect(evidence.package.snapshot_lock_sha256).toBe(
    sha256(readFileSync(join(ROOT, "adapter/audit/audit-snapshot-lock.json"))),
  );
  expect(readJson(out, "kit-score.json")).toEqual(evidence.static_score);
  const checked = await cli(["verify", "--did-json", signing.didJson, "--target", repository], out);
  expect([checked.exitCode, checked.stdout]).toEqual([
    0,
    expect.stringMatching(/^PASS.*Machine-L2 Instrumented/),
  ]);
  appendFileSync(join(out, "evidence.json"), " ");
  expect(await cli(["verify", "--did-json", signing.didJson], out)).toMatchObject({ exitCode: 1 });
  expect(verifyReceiptFile(join(out, "aar.json"), signing.didJson).level).toBe("FAIL");
});

test("any score exits 0, unless it is below --min-level", async () => {
  const [repository, out] = [makeRepository({}), makeFolder()];
  const run = await cli(["run", repository, "--out", out, ...SIGN, "--json"]);
  expect([run.exitCode, JSON.parse(run.stdout).score]).toEqual([0, "NOT A MACHINE DEPLOYMENT"]);
  expect(await cli(["run", repository, "--out", makeFolder(), "--min-level", "1"])).toMatchObject({
    exitCode: 2,
  });
  const checked = await cli([
    "verify",
    "--cwd",
    out,
    "--did-json",
    signing.didJson,
    "--min-level",
    "1",
  ]);
  expect([checked.exitCode, checked.stdout]).toEqual([
    2,
    expect.stringContaining("NOT A MACHINE DEPLOYMENT"),
  ]);
});

test.for([
  [SIGN.slice(0, 2), "bad_usage"],
  [["--shape", "round"], "bad_usage"],
  [["--colour"], "bad_usage"],
  [["--name"], "bad_usage"],
  [["--subject", "me"], "bad_subject"],
  [[...SIGN, "--subject", DID], "cannot_sign"],
  [[...SIGN, "--verifier-independence", "third_party"], "cannot_sign"],
  [[...SIGN, "--sign-key", signing.didJson], "bad_signing_key"],
  [[...SIGN, "--sign-key", join(keys, "hush.missing")], "bad_signing_key"],
  [[...SIGN, "--did-json", signing.signKey], "cannot_sign"],
])("bad flags %# leave no output", async ([flags, code]) => {
  const cwd = makeFolder();
  const { exitCode, stdout, stderr } = await cli(
    ["run", makeRepository({}), "--json", ...flags],
    cwd,
  );
  expect([exitCode, JSON.parse(stdout).error.code, readdirSync(cwd)]).toEqual([1, code, []]);
  expect(stdout + stderr).not.toContain("hush");
});

test("a folder without a commit is refused", async () => {
  await expect(audit(makeFolder())).rejects.toMatchObject({ code: "no_commit" });
});

test("no spelling or link gets the output inside the repository", async () => {
  const repository = makeRepository({ "src/a.py": LOOP });
  const links = makeFolder();
  symlinkSync(repository, join(links, "in"));
  symlinkSync(join(repository, "new"), join(links, "dangling"));
  const inside = ["", "/..out", "/src/../x", "/.git/x", "/a/b/c"].flatMap((end) => [
    repository + end,
    `${links}/in${end}`,
  ]);
  for (const out of inside) {
    await expect(audit(join(links, "in/src"), { out })).rejects.toMatchObject({
      code: "output_inside_repository",
    });
  }
  await expect(audit(repository, { out: join(links, "dangling/x") })).rejects.toMatchObject({
    code: "bad_output",
  });
  const out = makeFolder();
  for (const name of ["evidence.json", "aar.json"])
    symlinkSync(join(repository, "src/a.py"), join(out, name));
  await audit(repository, { out, signing });
  await audit(repository, { out: `${repository}-beside` });
  expect(git(repository, "status", "--porcelain", "--ignored")).toBe("");
});

test.for([{ "aar.json": "{}" }, { "aar.json": "{}", "evidence.json": "[]" }])(
  "another's receipt is never written over: %j",
  async (files) => {
    const out = makeFolder(files);
    await expect(audit(makeRepository({}), { out })).rejects.toMatchObject({ code: "bad_output" });
    expect(readdirSync(out)).toEqual(Object.keys(files));
  },
);

test("an unsigned rerun leaves no old signature", async () => {
  const repository = makeRepository({});
  const { out } = await audit(repository, { signing });
  await audit(repository, { out });
  expect(readdirSync(out)).toEqual([
    "evidence.json",
    "evidence.md",
    "kit-packet.md",
    "kit-score.json",
  ]);
});

test.for([
  [".env", "ignored"],
  ["settings.sh", "ignored"],
  [".env", "tracked"],
  ["deploy.sh", "tracked"],
])("a secret in %s, %s, is never quoted", async ([name, state]) => {
  const secret = ["Zq8", "vN2", "xLp", "4Rt", "wK7"].join("");
  const files = {
    [name]: `SIGNING_KEY=${secret}\n`,
    ".gitignore": state === "ignored" ? name : "",
  };
  const { all } = await audit(makeRepository(files));
  expect(all).not.toContain(secret);
  expect(all.includes("SIGNING_KEY")).toBe(name === "deploy.sh");
});

test("no output names the private key, even in the repository, or an absolute path", async () => {
  const repository = makeRepository({ "a.py": LOOP });
  writeFiles(repository, { "hush.json": JSON.stringify(jwk) });
  const { all, out } = await audit(repository, {
    signing: { ...signing, signKey: join(repository, "hush.json") },
  });
  for (const leak of ["hush", jwk.d, repository, keys]) expect(all).not.toContain(leak);
  expect(all.split(process.env.FRONTIER_TEST_ROOT)).toHaveLength(2);
  expect((await verify(out, repository)).passed).toBe(true);
});

test("a scanned file drives neither the terminal nor the report", async () => {
  const repository = makeRepository({
    "a\x1b[2J.py": "while True: '\x1b]0;x\x07\x9b\u202e` ![](http://x.test)'",
  });
  const { all } = await audit(repository, { name: "\x1b[2J", signing });
  expect(all.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
  expect(all).toContain("'\uFFFD]0;x\uFFFD\uFFFD\uFFFD' ![](http://x.test)'`");
});

test("what the binding does not cover is not scored", async () => {
  const outside = makeFolder({ "a.py": LOOP });
  const repository = makeRepository({
    ".gitignore": "ignored.py",
    "ignored.py": LOOP,
    "moved/a.py": "",
  });
  cpSync(makeRepository({ "a.py": LOOP }), join(repository, "submodule"), { recursive: true });
  git(
    repository,
    "-c",
    "advice.addEmbeddedRepo=false",
    "add",
    "--no-warn-embedded-repo",
    "submodule",
  );
  cpSync(makeRepository({ "a.py": LOOP }), join(repository, "nested"), { recursive: true });
  rmSync(join(repository, "moved"), { recursive: true });
  symlinkSync(outside, join(repository, "moved"));
  symlinkSync(join(outside, "a.py"), join(repository, "link.py"));
  symlinkSync("nowhere", join(repository, "dangling.py"));
  const large = Buffer.alloc(10_000_001);
  writeFiles(repository, { large });
  const { preflight, static_score } = await audit(repository);
  expect([preflight.scored_files, static_score.is_deployment]).toEqual([0, false]);
  expect(preflight.untracked_files).toContainEqual({
    path: "dangling.py",
    bytes: 7,
    sha256: sha256("nowhere"),
  });
  expect(preflight.untracked_files).toContainEqual({
    path: "large",
    bytes: large.length,
    sha256: sha256(large),
  });
});

test("--target notices a hidden edit, a mode, and untracked content", async () => {
  const repository = makeRepository({ "a.py": LOOP });
  git(repository, "update-index", "--assume-unchanged", "a.py");
  writeFiles(repository, { "notes.md": "one" });
  for (const [change, key] of [
    [() => appendFileSync(join(repository, "a.py"), REST), "scored_sha256"],
    [() => chmodSync(join(repository, "a.py"), 0o755), "scored_sha256"],
    [() => writeFiles(repository, { "notes.md": "two" }), "untracked_files"],
  ]) {
    const { out } = await audit(repository, { signing });
    change();
    expect((await verify(out, repository)).problems).toEqual([
      `The repository has changed since the audit: ${key}.`,
    ]);
    expect(await verify(out)).toMatchObject({
      passed: true,
      warnings: [expect.stringContaining("--target")],
    });
  }
});

test("the binding holds git's default output, whatever the settings", async () => {
  const repository = makeRepository({ "café.py": `a\n\n${LOOP}`, "old.py": REST });
  git(repository, "mv", "old.py", "moved.py");
  writeFiles(repository, { "café.py": `b\n\n${LOOP}`, "new/x.py": "" });
  const expected = {
    status_sha256: sha256(git(repository, "status", "--porcelain=v1", "-z")),
    tracked_diff_sha256: sha256(git(repository, "diff", "--binary", "HEAD", "--")),
    staged_diff_sha256: sha256(git(repository, "diff", "--binary", "--cached", "HEAD", "--")),
  };
  const diff = "[diff]\nnoprefix\ncontext=0\nrenames=false\nsuppressBlankEmpty\n";
  writeFiles(process.env.HOME, {
    ".gitconfig": `${diff}[status]\nshowUntrackedFiles=no\n[core]\nabbrev=20\n[color]\nui=always\n`,
  });
  onTestFinished(() => rmSync(join(process.env.HOME, ".gitconfig")));
  expect((await audit(repository)).preflight).toMatchObject(expected);
});

test("none of the repository's programs runs", async () => {
  const mark = join(makeFolder(), "ran");
  const files = {
    "a.py": LOOP,
    ".gitattributes": "* filter=x diff=x",
    "kit/__init__.py": `open("${mark}", "w")`,
  };
  const repository = makeRepository(files);
  cpSync(makeRepository({ ...files, ".gitattributes": "* filter=y" }), join(repository, "sub"), {
    recursive: true,
  });
  git(repository, "add", "--no-warn-embedded-repo", "sub");
  for (const folder of [repository, join(repository, "sub")]) {
    const filter = `filter.${folder === repository ? "x" : "y"}`;
    for (const name of [`${filter}.clean`, "diff.x.textconv", "diff.external", "core.fsmonitor"]) {
      git(folder, "config", name, `touch ${mark}; cat`);
    }
    git(folder, "config", `${filter}.required`, "true");
    writeFiles(folder, { "a.py": LOOP.toUpperCase() });
  }
  const { exitCode } = await cli(["run", ".", "--out", makeFolder()], repository);
  expect([exitCode, existsSync(mark)]).toEqual([0, false]);
});

test("a subfolder is scanned alone, even under a folder named build", async () => {
  const repository = makeRepository({ "build/app/a.py": LOOP, "b.py": REST });
  const { target, static_score } = await audit(join(repository, "build/app"));
  expect([target.name, target.path, static_score.static_candidate_level]).toEqual([
    "app",
    "build/app",
    1,
  ]);
});

test("verify reads fields rather than text, and accepts upstream's name", async () => {
  const { out } = await audit(makeRepository({}), { signing });
  const { sig, ...record } = readJson(out, "aar.json");
  const resign = (changes) => {
    writeFiles(out, {
      "aar.json": JSON.stringify(signReceipt({ ...record, ...changes }, privateKey, sig.by)),
    });
    return verify(out);
  };
  const verifier = (changes) => ({ verifier: { ...record.verifier, ...changes } });
  expect(
    (
      await resign(
        verifier({ model: record.verifier.model.replace(/^.*@/, "@frontier-infra/audit@") }),
      )
    ).passed,
  ).toBe(true);
  for (const changes of [
    { verdict: "not_verified" },
    { ground_truth: undefined, quality: "conformance: L2" },
    { ground_truth: undefined, reason: "conformance: L2" },
    { checks: [{ ...record.checks[0], observed_at: "2020-01-01T00:00:00Z" }] },
    verifier({ model: "other@1" }),
    verifier({ id: `${DID}:other` }),
  ]) {
    expect((await resign(changes)).passed).toBe(false);
  }
  const foreign = await resign(verifier({ policy_sha256: "0".repeat(64) }));
  expect([foreign.passed, foreign.warnings.at(-1)]).toEqual([
    false,
    "The scoring policy is unknown to this version.",
  ]);
});

test("the lock is current, and its check names changed, missing and extra files", async () => {
  const copy = makeFolder();
  for (const path of ["adapter", "scripts", "package.json"])
    cpSync(join(ROOT, path), join(copy, path), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  const check = () =>
    execa("npm", ["run", "--silent", "check:audit"], { cwd: copy, reject: false });
  expect(await check()).toMatchObject({ stderr: "", exitCode: 0 });
  appendFileSync(join(copy, "adapter/audit/kit/rules.ts"), "\n");
  rmSync(join(copy, "adapter/audit/kit/score.ts"));
  writeFiles(copy, { "adapter/audit/kit/stray.ts": "" });
  const { exitCode, stderr } = await check();
  expect([exitCode, stderr]).toEqual([
    1,
    expect.stringContaining("changed: kit/rules.ts\nmissing: kit/score.ts\nextra: kit/stray.ts"),
  ]);
});

test("an installed copy whose rules were edited refuses to run", async () => {
  const edited = makeFolder({
    "audit.mjs": readFileSync(bundle, "utf8").replace("PASS proposed_by", "PASS e"),
  });
  const { stderr } = await cli(["run", makeRepository({})], edited, join(edited, "audit.mjs"));
  expect(stderr).toContain("rules differ from its lock");
});
