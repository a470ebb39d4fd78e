import { hasCode } from "../../../base/errors.ts";
import type { Listing } from "../../../files/list.ts";
import { withStandIn } from "../../../files/stand-in.ts";
import { findRequiredTexts } from "./literals.ts";

/** Fewer files than this are read sooner than git starts. */
const MIN_FILES = 300;

/** Git reads each file from the disk, so any object name does for the entries of its index. */
const ENTRY = "100644 e69de29bb2d1d6434b8b29ae775ad8c2e48c5391\t";

/** Git cannot read UTF-16, so it is also asked for the files with either byte-order mark. */
const UTF16_MARKS = Buffer.from([0xff, 0xfe, 0x0a, 0xfe, 0xff, 0x0a]);

const NO_SETTINGS = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

/** Without this, git leaves out of an index any name that would be unsafe on Windows. */
const ANY_NAME = ["-c", "core.protectNTFS=false"];

/**
 * The regular files of a listing that may hold a match, as git finds them. They are put in the
 * index of a stand-in repository, so git scans exactly these, whatever repositories they lie in.
 * Where git cannot help, every file may hold one.
 */
export async function shortlist(
  { folder, paths }: Listing,
  regex: RegExp,
  signal?: AbortSignal,
): Promise<string[]> {
  const texts = findRequiredTexts(regex);
  if (paths.length < MIN_FILES || texts.length === 0) return paths;
  const { git, splitPaths } = await import("../../../files/git.ts");
  const entries = `${ENTRY}${paths.join(`\0${ENTRY}`)}\0`;
  const patterns = Buffer.concat([UTF16_MARKS, Buffer.from(`${texts.join("\n")}\n`)]);
  const grep = ["grep", "-z", "--files-with-matches", "--text", "--fixed-strings", "-f", "-"];
  if (regex.ignoreCase) grep.push("--ignore-case");
  try {
    return await withStandIn(folder, async (env) => {
      const options = { cwd: folder, env: { ...env, ...NO_SETTINGS }, signal };
      await git([...ANY_NAME, "update-index", "-z", "--index-info"], {
        ...options,
        input: entries,
      });
      return splitPaths(await git(grep, { ...options, input: patterns, maxExitCode: 1 }));
    });
  } catch (error) {
    // Git is missing or broken, or the temporary folder cannot hold the stand-in.
    const isUnusable = hasCode(error, "git_missing", "git_failed");
    if (isUnusable || hasCode(error, "EACCES", "ENOENT", "ENOSPC", "EROFS")) return paths;
    throw error;
  }
}
