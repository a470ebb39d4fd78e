import { statSync } from "node:fs";
import { join } from "node:path";
import { unlessMissing } from "../base/disk.ts";
import { type GitOptions, git } from "../files/git.ts";
import { isSecretFile } from "../secrets/secret-files.ts";
import { mentionsCredential, SETTINGS_FILE } from "../secrets/settings-files.ts";

/** A repository's own folders, and why commands may not read its objects, if they may not. */
interface History {
  own: string;
  common: string;
  hiddenBecause?: string | undefined;
}

const SEARCH_MS = 5000;
const FOLDERS = ["rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir"];
const OBJECTS = [
  "rev-list",
  "--objects",
  "--all",
  "--reflog",
  "--indexed-objects",
  "--missing=allow-any",
];
const known = new Map<string, History & { stamp: string }>();

/**
 * Looks for a secret file in all that was ever committed, stashed or staged, where `git show` would
 * reach it. A pack cannot be hidden in part, so one such file closes the whole history. Remembered
 * until git's folder changes.
 */
export async function inspectHistory(repository: string, signal?: AbortSignal): Promise<History> {
  const earlier = known.get(repository);
  if (earlier && earlier.stamp === stampOf(earlier)) return earlier;
  const deadline = AbortSignal.timeout(SEARCH_MS);
  const options = { cwd: repository, signal: AbortSignal.any([deadline, signal ?? deadline]) };
  const folders = await git(FOLDERS, options).catch(() => "");
  const [own = join(repository, ".git"), common = own] = folders
    .toString()
    .split("\n")
    .filter(Boolean);
  const stamp = stampOf({ own, common });
  const hiddenBecause = await findSecret(options).catch(() =>
    deadline.aborted
      ? `searching it for secret files took over ${SEARCH_MS / 1000} s`
      : "git could not search it",
  );
  signal?.throwIfAborted();
  known.set(repository, { own, common, hiddenBecause, stamp });
  return { own, common, hiddenBecause };
}

async function findSecret(options: GitOptions): Promise<string | undefined> {
  const objects = await git(OBJECTS, options);
  let settingsIds = "";
  for (const [, id, path = ""] of objects.toString().matchAll(/^(\w+) (.+)$/gm)) {
    if (SETTINGS_FILE.test(path)) settingsIds += `${id}\n`;
    else if (isSecretFile(path)) return `it holds ${path}`;
  }
  if (!settingsIds) return undefined;
  const settings = await git(["cat-file", "--batch"], { ...options, input: settingsIds });
  return mentionsCredential(settings) ? "it holds a settings file with a credential" : undefined;
}

// Staging, committing, stashing and fetching each replace or touch one of these.
function stampOf({ own, common }: History): string {
  const paths = [own, common, join(own, "FETCH_HEAD"), join(common, "refs/heads")];
  return paths.map((path) => unlessMissing(() => statSync(path).mtimeMs)).join();
}
