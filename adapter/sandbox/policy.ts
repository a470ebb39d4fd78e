import { existsSync, lstatSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { listEntries, unlessMissing } from "../base/disk.ts";
import { isInside } from "../base/root.ts";
import { CREDENTIAL_PATHS } from "../secrets/secret-files.ts";
import { holdsCredential } from "../secrets/settings-files.ts";
import { makePrivateFolder, statePath } from "../state/files.ts";
import type { Confinement } from "./confinement.ts";
import { findLinked } from "./dependencies.ts";
import { realPath } from "./environment.ts";
import { inspectHistory } from "./history.ts";
import { isSecret, surveyWorkspace } from "./survey.ts";
import { findToolchains } from "./toolchains.ts";

type Access = "read" | "write" | "deny";

/** What commands may reach, for any sandbox to enforce. */
export interface Policy {
  /**
   * By real path, parents first. The nearest rule above a path decides, and with none it is denied.
   */
  rules: Map<string, Access>;
  /** Other names by which allowed paths are known, such as `/bin`. */
  aliases: Map<string, string>;
  dependencies: string[];
  /** Why git cannot read the workspace's history, if it cannot. */
  historyHiddenBecause?: string | undefined;
}

const SYSTEM = [
  "/usr",
  "/bin",
  "/sbin",
  "/lib",
  "/lib32",
  "/lib64",
  "/etc",
  "/opt",
  "/nix/store",
  "/snap",
];
const MACOS = ["/System/Library", "/Applications/Xcode.app", "/var/db/timezone", "/var/select"];
const MACOS_LIBRARIES = ["Apple", "Developer", "Frameworks", "Java"].map(
  (name) => `/Library/${name}`,
);
const SYSTEM_SECRETS = [
  "/etc/environment",
  "/etc/ssh",
  "/etc/ssl/private",
  "/usr/local/var",
  "/opt/homebrew/var",
];

/** Decides what a command that starts now may read and write. */
export async function derivePolicy(
  confinement: Confinement,
  signal?: AbortSignal,
): Promise<Policy> {
  const { workspace, copy, scratch, readable } = confinement;
  const home = homedir();
  const { secrets, dependencies, repositories } = await surveyWorkspace(workspace, signal);
  const policy: Policy = { rules: new Map(), aliases: new Map(), dependencies };
  // For one path, the last call wins.
  const set = (access: Access, paths: string[]) => {
    for (const path of paths) {
      const real = realPath(path);
      if (!real) continue;
      policy.rules.set(real, access);
      if (real !== path && access !== "deny") policy.aliases.set(path, real);
    }
  };
  // A folder that holds all of the home or of /tmp is too wide to open for a toolchain.
  const isTooWide = (path: string) =>
    [home, "/tmp"].some((shared) => isInside(path, realPath(shared) ?? shared));
  const toolchains = findToolchains(dependencies).filter(
    (path) => !isInside(workspace, path) && !isTooWide(path),
  );
  set("read", SYSTEM);
  if (process.platform === "darwin") set("read", [...MACOS, ...MACOS_LIBRARIES]);
  set("read", toolchains);
  set("deny", [home, ...SYSTEM_SECRETS, ...rootOnlySettings(), ...toolchains.flatMap(secretsIn)]);
  set(copy ? "deny" : "read", [workspace]);
  const usedDependencies = copy ? await findLinked(workspace, dependencies) : dependencies;
  set("read", [...usedDependencies, ...readable]);
  for (const repository of repositories) {
    const { own, common, hiddenBecause } = await inspectHistory(repository, signal);
    if (repository === workspace) {
      set("read", [copy ? join(common, "objects") : common]);
      policy.historyHiddenBecause = hiddenBecause;
    }
    if (own !== common) set("deny", [join(common, "modules")]);
    if (hiddenBecause) set("deny", [join(common, "objects"), join(common, "lfs")]);
    set("deny", [join(common, "config"), join(own, "config.worktree")].filter(holdsCredential));
  }
  // A link that is named like a secret hides its target, unless that is a folder, as a `.env`
  // environment is.
  const secretFiles = secrets.filter((path) => realPath(path) === path || !existsSync(`${path}/`));
  set("deny", [
    statePath(),
    ...CREDENTIAL_PATHS.map((path) => join(home, path)),
    ...secretFiles,
    ...hostSockets(),
  ]);
  set("write", copy ? [scratch, copy] : [scratch]);
  set("deny", [makePrivateFolder(join(scratch, "home"))]);
  // A command may have made `.git` a link, and that must not open its target.
  if (copy && !unlessMissing(() => lstatSync(join(copy, ".git")))?.isSymbolicLink()) {
    set("read", [join(copy, ".git")]);
  }
  return { ...policy, rules: simplify(policy.rules) };
}

function simplify(wanted: Policy["rules"]): Policy["rules"] {
  const rules = new Map<string, Access>();
  for (const [path, access] of [...wanted].sort(([a], [b]) => (a < b ? -1 : 1))) {
    if (accessTo(rules, path) !== access) rules.set(path, access);
  }
  return rules;
}

/** What the rules say of a path. */
export function accessTo(rules: Policy["rules"], path: string): Access {
  return rules.get(path) ?? (path === dirname(path) ? "deny" : accessTo(rules, dirname(path)));
}

function secretsIn(folder: string): string[] {
  if (SYSTEM.some((system) => isInside(system, folder))) return [];
  return listEntries(folder).flatMap((entry) =>
    isSecret(folder, entry) ? join(folder, entry.name) : [],
  );
}

/** The entries of /etc that file modes keep from everyone but root, if we are root. */
function rootOnlySettings(): string[] {
  if (process.getuid?.() !== 0) return [];
  const paths = listEntries("/etc").flatMap((entry) =>
    entry.isSymbolicLink() ? [] : join("/etc", entry.name),
  );
  return paths.filter((path) => (statSync(path).mode & 0o004) === 0);
}

/** The sockets that exist on this machine. A read-only mount does not stop a connection to one. */
function hostSockets(): string[] {
  if (!existsSync("/proc/net/unix")) return [];
  return readFileSync("/proc/net/unix", "utf8").match(/(?<= )\/.*/g) ?? [];
}
