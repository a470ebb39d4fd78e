import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { callTool } from "../tools/call.ts";
import { git, makeFolder, writeFiles } from "./support/folders.ts";
import { advisorEnv, useInstallation } from "./support/in-process.ts";
import { ROOT } from "./support/programs.ts";
import { makeUser, serve } from "./support/user.ts";

const noise = (seed, length) =>
  Buffer.from(`${seed} is not a real secret, only a test's`.repeat(4))
    .toString("base64")
    .replace(/\W/g, "")
    .slice(0, length);

test("secrets in every field of a consult are redacted for each provider, and counted", async () => {
  const secrets = [
    `ghp_${noise(1, 36)}`,
    `pw${noise(2, 12)}`,
    noise(3, 24),
    noise(4, 64),
    `sk-ant-api03-${noise(5, 93)}AA`,
  ];
  const armour = (edge) => `-----${edge} RSA ${"PRIVATE"} KEY-----`;
  const workspace = makeFolder({
    "notes.txt": `${armour("BEGIN")}\n${secrets[3]}\n${armour("END")}\n`,
  });
  const advisor = await serve(({ path }) =>
    path.endsWith("/messages") ? { status: 404, body: {} } : "advice",
  );
  const user = makeUser({ workspace, advisor, env: { DEPLOY_TOKEN: secrets[2] } });
  const fields = [
    "--context",
    `postgres://me:${secrets[1]}@db/app`,
    "--system-prompt",
    `Use ${secrets[2]}`,
    "--file",
    "notes.txt",
  ];
  const { stderr } = await user.frontier(["consult", `Why does ${secrets[0]} fail?`, ...fields], {
    input: `key ${secrets[4]}`,
  });
  expect(stderr).toContain("5 secrets redacted");
  expect(advisor.requests).toHaveLength(2);
  for (const { raw } of advisor.requests)
    expect(secrets.filter((secret) => raw.includes(secret))).toEqual([]);
});

test("ordinary source reaches the advisor byte for byte", async () => {
  const advisor = await serve(["advice"]);
  const host = useInstallation({
    env: advisorEnv(advisor),
    config: { advisor: { maxInputTokens: 1e6, usdPerDay: 100 } },
  });
  const files = git(
    ROOT,
    "ls-files",
    "adapter/config",
    "adapter/backends",
    "adapter/advisor",
    "adapter/providers",
    "package-lock.json",
  )
    .split("\n")
    .filter((path) => path && !path.includes(".test."));
  const { text } = await callTool(
    "consult_advisor",
    { question: "Review", files },
    { ...host, cwd: ROOT },
  );
  expect(text).not.toContain("redacted");
  const sent = advisor.requests[0].last.replace(/^\d+: ?/gm, "");
  expect(
    files.filter((path) => !sent.includes(readFileSync(join(ROOT, path), "utf8").trimEnd())),
  ).toEqual([]);
});

test("a model attaches from the workspace and the temporary folder, a person from anywhere, and nobody a secret", async () => {
  const advisor = await serve(["advice"]);
  const host = useInstallation({
    env: advisorEnv(advisor),
    files: { ".env": "A=1", "logo.png": Buffer.from([137, 80, 0, 0]) },
  });
  const outside = join(makeFolder({ "other.txt": "elsewhere" }), "other.txt");
  symlinkSync(outside, join(host.cwd, "link.txt"));
  writeFiles(process.env.TMPDIR, { "out.log": "temporary" });
  const attach = async (file, byPerson = false) =>
    (await callTool("consult_advisor", { question: "?", files: [file] }, { ...host, byPerson }))
      .outcome;
  const files = [
    join(process.env.TMPDIR, "out.log"),
    outside,
    "link.txt",
    ".env",
    "logo.png",
    "missing.txt",
  ];
  expect(await Promise.all(files.map((file) => attach(file)))).toEqual([
    "ok",
    "refused",
    "refused",
    "refused",
    "refused",
    "failed",
  ]);
  expect(await Promise.all(files.map((file) => attach(file, true)))).toEqual([
    "ok",
    "ok",
    "ok",
    "refused",
    "refused",
    "failed",
  ]);
});
