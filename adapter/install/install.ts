import { existsSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { unlessMissing } from "../base/disk.ts";
import { FrontierError } from "../base/errors.ts";
import { toPlainText } from "../base/format.ts";
import { bundledProgram } from "../base/programs.ts";
import { backUp, hostPath } from "../state/host-settings.ts";
import { HOSTS, MARKETPLACE } from "./hosts.ts";

const COPY = "extensions/frontier";

/** Adds this very package to a host, or takes Frontier out of it. Gives the backup, if its settings changed. */
export async function changeHost(
  action: "install" | "uninstall",
  name: string,
): Promise<string | undefined> {
  const host = Object.hasOwn(HOSTS, name) ? HOSTS[name] : undefined;
  if (!host)
    throw new FrontierError("bad_usage", `"${name}" is not a host. Use pi, claude or codex.`);
  // pi does not start with two sets of the same tools, and a folder that the user made is not ours to delete.
  if (isCopiedInto(name))
    throw new FrontierError(
      "already_installed",
      `pi has a copy of Frontier. Remove ${hostPath("pi", COPY)}, then retry.`,
    );
  const here = realpathSync(dirname(dirname(bundledProgram("runner"))));
  const run = (...args: string[]) => runHost(name, args);
  const found = (await host.list(run)).filter(
    ({ source, folder }) => source === MARKETPLACE || isOurs(folder),
  );
  const other = found.find(
    ({ folder }) => unlessMissing(() => realpathSync(folder)) !== here,
  )?.folder;
  const taken = (what: string, next: string) =>
    new FrontierError(
      "already_installed",
      `${name} has ${what} from ${other}. To drop it: \`${next}\`.`,
    );
  if (other && existsSync(other) && !isOurs(other))
    throw taken(
      `another project's ${MARKETPLACE}`,
      `${name} plugin marketplace remove ${MARKETPLACE}`,
    );
  if (other && action === "install") throw taken("Frontier", `frontier uninstall ${name}`);
  const steps =
    action === "install" ? host.add(here) : found.flatMap(({ source }) => host.remove(source));
  const read = () => unlessMissing(() => readFileSync(host.settings()));
  const before = read();
  const backup = before && backUp(host.settings(), before);
  for (const step of steps) await run(...step);
  if (!backup || !read()?.equals(before)) return backup;
  rmSync(backup);
  return undefined;
}

/** Whether a host has Frontier turned on for this user. It is started only if its settings leave that open. */
export async function hasFrontier(name: string): Promise<boolean> {
  if (isCopiedInto(name)) return true;
  const host = HOSTS[name];
  if (!host?.enabled.test(unlessMissing(() => readFileSync(host.settings(), "utf8")) ?? ""))
    return false;
  return (await host.list((...args) => runHost(name, args))).some(({ folder }) => isOurs(folder));
}

function isCopiedInto(name: string): boolean {
  return name === "pi" && existsSync(hostPath("pi", COPY));
}

async function runHost(name: string, args: string[]): Promise<string> {
  // Away from any project, so that only the user's own settings count.
  const cwd = dirname(bundledProgram("runner"));
  const [{ execa }, { findProgram }] = await Promise.all([
    import("execa"),
    import("../base/find-program.ts"),
  ]);
  const [file, ...first] = findProgram(name) ?? [];
  if (!file) throw new FrontierError("no_host", `${name} is not on PATH. Install it first.`);
  const result = await execa(file, [...first, ...args], {
    cwd,
    stdin: "ignore",
    reject: false,
    timeout: 120_000,
  });
  if (result.failed)
    throw new FrontierError("host_failed", `${result.message}\nFix that, then retry.`);
  return toPlainText(result.stdout);
}

/** An older project uses the same marketplace and plugin names. Even a sparse checkout of ours has this file. */
function isOurs(folder: string): boolean {
  return existsSync(join(folder, "plugins/frontier/scripts/stand-in.mjs"));
}
