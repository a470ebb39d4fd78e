import { createHash } from "node:crypto";
import { createReadStream, existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { Evidence } from "../../schemas/evidence.ts";
import { FrontierError, hasCode } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import { git, splitPaths } from "../files/git.ts";
import { isSecretFile } from "../secrets/secret-files.ts";
import lock from "./audit-snapshot-lock.json" with { type: "json" };
import { type Hits, scanFiles } from "./kit/scan.ts";

const PINNED = {
  "core.abbrev": "auto",
  "diff.suppressBlankEmpty": "false",
  "diff.renameLimit": "1000",
};
// Plumbing prints what `git diff` prints by default, but reads no display settings and starts no
// diff driver.
const DIFF =
  "-c core.quotePath=true diff-index --binary -M --indent-heuristic --ignore-submodules=untracked".split(
    " ",
  );
const STATUS =
  "status --porcelain=v1 -z --renames --untracked-files=normal --ignore-submodules=none".split(" ");

/**
 * Scans `target` and records the state of the repository at `root`. Both are real paths. Runs none
 * of its code.
 */
export async function inspectRepository(
  root: string,
  target: string,
): Promise<{ hits: Hits; preflight: Evidence["preflight"] }> {
  const [commit, filters] = await Promise.all([findCommit(root), findFilters(root)]);
  const env: Record<string, string> = { GIT_WORK_TREE: root, GIT_ALLOW_PROTOCOL: "none" };
  const settings = [...Object.entries(PINNED), ...filters.map((name) => [name, ""] as const)];
  for (const [index, [name, value]] of settings.entries()) {
    env[`GIT_CONFIG_KEY_${index}`] = name;
    env[`GIT_CONFIG_VALUE_${index}`] = value;
  }
  env.GIT_CONFIG_COUNT = `${settings.length}`;
  const run = (args: string[], cwd = root) => git(args, { cwd, env });
  const list = async (cwd: string, ...kinds: string[]) =>
    splitPaths(await run(["ls-files", "-z", "--exclude-standard", ...kinds], cwd));
  const [{ hits, coverage }, branch, status, tracked, staged, untracked] = await Promise.all([
    list(target, "--cached", "--others").then((paths) =>
      scanFiles(target, paths, lock.files["kit/rules.ts"].source_sha256),
    ),
    run(["branch", "--show-current"]),
    run(STATUS),
    run([...DIFF, commit, "--"]),
    run([...DIFF, "--cached", commit, "--"]),
    list(root, "--others"),
  ]);
  const untracked_files = [];
  for (const path of untracked) {
    const measured = await measure(join(root, path), isSecretFile(path));
    untracked_files.push({ path, ...measured });
  }
  const preflight = {
    branch: branch.toString().trim() || null,
    commit,
    git_root: ".",
    dirty: status.length > 0,
    status_entries: splitPaths(status),
    status_sha256: sha256(status),
    tracked_diff_sha256: sha256(tracked),
    staged_diff_sha256: sha256(staged),
    untracked_files,
    ...coverage,
  };
  return { hits, preflight };
}

async function findCommit(root: string): Promise<string> {
  try {
    const commit = await git(["rev-parse", "--verify", "HEAD"], { cwd: root });
    return commit.toString().trim();
  } catch (cause) {
    if (!hasCode(cause, "git_failed")) throw cause;
    const message =
      "An audit needs a git repository with a commit. Commit the code first. " +
      `${(cause as Error).message}`;
    throw new FrontierError("no_commit", message, { cause });
  }
}

/**
 * The filter settings of a repository and its submodules, whose programs `git status` would run.
 * The user's own stay.
 */
async function findFilters(root: string): Promise<string[]> {
  if (!existsSync(join(root, ".git")) || realpathSync.native(root) !== root) return [];
  const [config, index] = await Promise.all([
    git(["config", "--list", "-z", "--name-only", "--show-scope"], { cwd: root }).then(splitPaths),
    git(["ls-files", "-z", "--stage"], { cwd: root }).then(splitPaths),
  ]);
  // Git lists each setting's scope, and then its name.
  const names = config.filter(
    (name, at) => name.startsWith("filter.") && !/^(global|system)$/.test(`${config[at - 1]}`),
  );
  // The mode 160000 marks a submodule, and its path follows a tab.
  const submodules = index.filter((entry) => entry.startsWith("160000"));
  for (const entry of submodules) {
    const path = entry.slice(entry.indexOf("\t") + 1);
    const inner = await findFilters(join(root, path));
    names.push(...inner);
  }
  return names;
}

/**
 * A link counts by its text. A secret file gets no hash, against which a short secret could be
 * guessed.
 */
async function measure(
  path: string,
  isSecret: boolean,
): Promise<{ bytes: number; sha256: string | null }> {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats?.isSymbolicLink()) {
    return { bytes: stats.size, sha256: sha256(readlinkSync(path, "buffer")) };
  }
  if (!stats?.isFile() || isSecret) return { bytes: 0, sha256: null };
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return { bytes: stats.size, sha256: hash.digest("hex") };
}
