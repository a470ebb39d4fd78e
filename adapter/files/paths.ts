import { realpathSync, statSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { isAbsolute, join, relative, resolve, sep } from "node:path";
import { expandHome, unlessMissing } from "../base/disk.ts";
import { FrontierError, hasCode, Refusal } from "../base/errors.ts";
import type { Caller, Host } from "../base/host.ts";
import { findWorkspace, isInside } from "../base/root.ts";
import { CREDENTIAL_PATHS, isSecretFile } from "../secrets/secret-files.ts";
import { linkedSecrets } from "../secrets/secret-links.ts";
import { isSecretSettings } from "../secrets/settings-files.ts";
import { statePath } from "../state/files.ts";
import { followLinks } from "./links.ts";

/** Where paths may lead. Roots are real paths of folders or single files; relative paths start at `cwd`. */
export interface Reach {
  cwd: string;
  roots: string[] | "anywhere";
}

const GIT_CONFIG = /[\\/]\.git[\\/]((modules|worktrees)[\\/].+[\\/])?config(\.worktree)?$/i;

/** The real path after links, whether or not it exists yet. Refuses a secret file, and a path out of reach. */
export function resolvePath(path: string, reach: Reach): string {
  return makeResolver(reach)(path);
}

/** `resolvePath` for many paths: the forbidden places are looked up once. */
export function makeResolver({ cwd, roots }: Reach): (path: string) => string {
  const state = realPlace(statePath());
  const credentials = CREDENTIAL_PATHS.map((path) => realPlace(join(homedir(), path)));
  const linked = [
    ...new Set([cwd, ...(roots === "anywhere" ? [findWorkspace(cwd)] : roots)]),
  ].flatMap(linkedSecrets);
  const check = (path: string, given: string): string => {
    const real = realPlace(given);
    // `isInside` is slow over thousands of files, and its first condition is a common start.
    const within = (folder: string) => real.startsWith(folder) && isInside(folder, real);
    const holders = roots === "anywhere" ? [] : roots.filter(within);
    const isState =
      within(state) && !holders.some((root) => root !== state && isInside(state, root));
    const reason = isState
      ? "it is part of Frontier's own state"
      : credentials.some(within)
        ? "it holds credentials"
        : (whySecret(given, real) ??
          (linked.includes(real) && "a link with a secret's name leads to it"));
    if (reason)
      throw new Refusal("secret_file", `${path} is refused: ${reason}. Carry on without it.`);
    if (roots === "anywhere" || holders.length) return real;
    const subject = real === path ? path : `${path} leads to ${real}, which`;
    throw new Refusal(
      "path_outside",
      `${subject} is outside the workspace. Use a path inside ${cwd}.`,
    );
  };
  return (path) => {
    const given = absolutePath(path, cwd);
    // The system takes `link/..` from the link's target, while most programs drop both. Either must be allowed.
    if (given !== resolve(given)) check(path, resolve(given));
    return check(path, given);
  };
}

/** `path` from `cwd`, with `~` expanded and `..` left for the system to follow. */
export function absolutePath(path: string, cwd: string): string {
  const expanded = expandHome(path);
  return isAbsolute(expanded) ? expanded : cwd + sep + expanded;
}

/** What a model calls a file: its path from `cwd` where it lies inside, else its whole path. */
export function nameOf(path: string, cwd: string): string {
  return (isInside(cwd, path) ? relative(cwd, path) || "." : path).replaceAll(sep, "/");
}

/** Whether `path` is a file, a folder or neither. A model may send any text as a path. */
export function kindOf(path: string): "file" | "folder" | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats && (stats.isDirectory() ? "folder" : "file");
  } catch (error) {
    if (hasCode(error, "ENOTDIR", "ENAMETOOLONG", "ELOOP", "ERR_INVALID_ARG_VALUE"))
      return undefined;
    throw error;
  }
}

function whySecret(given: string, real: string): string | undefined {
  const stats = unlessMissing(() => statSync(real));
  if (
    /^\/(proc|sys|dev(?!\/shm\/))(\/|$)/.test(real) ||
    (stats && !stats.isFile() && !stats.isDirectory())
  ) {
    return "it is a device, a pipe or a view of the system, not a file";
  }
  const paths = [given, real];
  // A folder called `.env` is usually a Python environment.
  if (paths.some((path) => isSecretFile(stats?.isDirectory() ? path + sep : path)))
    return "its name marks it as secret";
  if (paths.some((path) => GIT_CONFIG.test(path))) return "git's config can hold tokens";
  return paths.some(isSecretSettings) ? "it holds a key or a login" : undefined;
}

function realPlace(path: string): string {
  try {
    // Only the system knows a name's true case.
    return realpathSync.native(path);
  } catch (cause) {
    const place = hasCode(cause, "ENOENT", "ENOTDIR", "EACCES") && followLinks(path);
    if (place) return place;
    const shown = JSON.stringify(path.slice(0, 200));
    throw new FrontierError(
      "bad_path",
      `${shown} is too long, malformed or a loop of links. Name another path.`,
    );
  }
}

/** Where a call may attach files from. */
export function reachOf(host: Host, { cwd, workspace }: Caller): Reach {
  if (host.byPerson) return { cwd, roots: "anywhere" };
  return {
    cwd,
    roots: [workspace, unlessMissing(() => realpathSync.native(tmpdir())) ?? workspace],
  };
}
