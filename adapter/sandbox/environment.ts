import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { makePrivateFolder } from "../state/files.ts";
import type { Confinement } from "./confinement.ts";
import { keepViteConfigInMemory } from "./vite-config.ts";

const INHERITED =
  /^(LANG|LANGUAGE|LC_[A-Z]+|TZ|USER|LOGNAME|VIRTUAL_ENV|CONDA_PREFIX|JAVA_HOME|GOROOT|DEVELOPER_DIR|SDKROOT|(PYENV|RBENV)_VERSION|RUSTUP_TOOLCHAIN|SystemRoot|ComSpec|PATHEXT)$/i;

const TOOLCHAIN_HOMES = {
  RUSTUP_HOME: ".rustup",
  CARGO_HOME: ".cargo",
  PYENV_ROOT: ".pyenv",
  RBENV_ROOT: ".rbenv",
  VOLTA_HOME: ".volta",
  ASDF_DATA_DIR: ".asdf",
  MISE_DATA_DIR: ".local/share/mise",
  COREPACK_HOME: ".cache/node/corepack",
  GOMODCACHE: "go/pkg/mod",
  PYTHONUSERBASE: ".local",
};

/** The whole environment of a worker: no key, no proxy, and a home in scratch. */
export function workerEnvironment({ scratch }: Confinement): Record<string, string> {
  const home = join(realpathSync.native(scratch), "home");
  return environmentIn(home, home);
}

/**
 * What a worker's commands get. They share no folder with it: it runs unconfined, and trusts its
 * dotfiles and caches.
 */
export function commandEnvironment(confinement: Confinement): Record<string, string> {
  const scratch = realpathSync.native(confinement.scratch);
  const environment = environmentIn(scratch, join(scratch, "shell"));
  if (confinement.copy) return environment;
  // These tools would write into the workspace, which is read-only.
  return {
    ...environment,
    NODE_OPTIONS: keepViteConfigInMemory(scratch),
    CARGO_TARGET_DIR: join(scratch, "cache", "cargo"),
  };
}

function environmentIn(folder: string, ownHome: string): Record<string, string> {
  const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
  const temporary = makePrivateFolder(join(folder, "tmp"));
  const cache = join(folder, "cache");
  const forWindows = { USERPROFILE: ownHome, TEMP: temporary, TMP: temporary };
  return {
    ...(Object.fromEntries(inherited) as Record<string, string>),
    ...toolchainHomes(),
    PATH: searchPath().join(delimiter),
    HOME: makePrivateFolder(ownHome),
    TMPDIR: temporary,
    ...(process.platform === "win32" && forWindows),
    XDG_CACHE_HOME: cache,
    CARGO_NET_OFFLINE: "true",
    COVERAGE_FILE: join(temporary, "coverage"),
    MYPY_CACHE_DIR: join(cache, "mypy"),
    RUFF_CACHE_DIR: join(cache, "ruff"),
    PYTEST_ADDOPTS: "-o cache_dir=$XDG_CACHE_HOME/pytest",
    PYTHONDONTWRITEBYTECODE: "1",
    npm_config_offline: "true",
    npm_config_update_notifier: "false",
    NO_COLOR: "1",
    FRONTIER_WORKER: "1",
  };
}

/**
 * The installed toolchains that would look for themselves under the home folder, by the variable
 * that names each.
 */
export function toolchainHomes(): Record<string, string> {
  const homes = Object.entries(TOOLCHAIN_HOMES).map(([name, usual]) => [
    name,
    process.env[name] || join(homedir(), usual),
  ]);
  return Object.fromEntries(homes.filter(([, folder = ""]) => existsSync(folder)));
}

/** The real folders on PATH. Relative entries go: they would find programs that a command wrote. */
export function searchPath(): string[] {
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  return [...new Set(folders.flatMap((folder) => realPath(folder) ?? []))];
}

/**
 * PATH, where an activated environment in the workspace is the copy's. Use it only inside the
 * sandbox, since commands can write there.
 */
export function commandPath({ workspace, copy = workspace }: Confinement): string {
  return searchPath()
    .map((folder) =>
      folder.startsWith(`${workspace}/`) ? copy + folder.slice(workspace.length) : folder,
    )
    .join(":");
}

/** Where a path leads, or `undefined` when that is nowhere we can reach. */
export function realPath(path: string): string | undefined {
  return existsSync(path) ? realpathSync.native(path) : undefined;
}
