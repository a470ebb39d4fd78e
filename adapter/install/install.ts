import { existsSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { unlessMissing } from "../base/disk.ts";
import { FrontierError } from "../base/errors.ts";
import { bundledProgram } from "../base/programs.ts";
import { HOSTS, MARKETPLACE } from "../hosts/commands.ts";
import { findManualCopy, isOurPackage } from "../hosts/installed.ts";
import { runHost } from "../hosts/run.ts";
import { backUp } from "../hosts/settings.ts";

/**
 * Adds this very package to a host, or takes Frontier out of it. Gives the backup, if its settings
 * changed.
 */
export async function changeHost(
  action: "install" | "uninstall",
  name: string,
): Promise<string | undefined> {
  const host = Object.hasOwn(HOSTS, name) ? HOSTS[name] : undefined;
  if (!host) {
    throw new FrontierError("bad_usage", `"${name}" is not a host. Use pi, claude or codex.`);
  }
  // pi does not start with two sets of the same tools, and a folder that the user made is not ours
  // to delete.
  const manualCopy = findManualCopy(name);
  if (manualCopy) {
    throw new FrontierError(
      "already_installed",
      `pi has a copy of Frontier. Remove ${manualCopy}, then retry.`,
    );
  }

  const here = realpathSync(dirname(dirname(bundledProgram("runner"))));
  const sources = await host.list();
  const found = sources.filter(
    ({ source, folder }) => source === MARKETPLACE || isOurPackage(folder),
  );
  const isElsewhere = (folder: string) => unlessMissing(() => realpathSync(folder)) !== here;
  const other = found.map(({ folder }) => folder).find(isElsewhere);
  const taken = (what: string, next: string) =>
    new FrontierError(
      "already_installed",
      `${name} has ${what} from ${other}. To drop it: \`${next}\`.`,
    );
  if (other && existsSync(other) && !isOurPackage(other)) {
    throw taken(
      `another project's ${MARKETPLACE}`,
      `${name} plugin marketplace remove ${MARKETPLACE}`,
    );
  }
  if (other && action === "install") throw taken("Frontier", `frontier uninstall ${name}`);

  const commands =
    action === "install" ? host.add(here) : found.flatMap(({ source }) => host.remove(source));
  const readSettings = () => unlessMissing(() => readFileSync(host.settings()));
  const before = readSettings();
  const backup = before && backUp(host.settings(), before);
  for (const args of commands) await runHost(name, args);
  if (backup && readSettings()?.equals(before)) {
    rmSync(backup);
    return undefined;
  }
  return backup;
}
