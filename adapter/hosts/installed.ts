import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { unlessMissing } from "../base/disk.ts";
import { HOSTS } from "./commands.ts";
import { hostPath } from "./settings.ts";

/**
 * Whether a host has Frontier turned on for this user. The host is started only if its settings
 * leave that open.
 */
export async function hasFrontier(name: string): Promise<boolean> {
  if (findManualCopy(name)) return true;
  const host = HOSTS[name];
  if (!host) return false;
  const settings = unlessMissing(() => readFileSync(host.settings(), "utf8")) ?? "";
  if (!host.enabled.test(settings)) return false;
  const sources = await host.list();
  return sources.some(({ folder }) => isOurPackage(folder));
}

/** The folder of an extension that the user copied into the host. Only pi loads such a copy. */
export function findManualCopy(name: string): string | undefined {
  if (name !== "pi") return undefined;
  const folder = hostPath("pi", "extensions/frontier");
  return existsSync(folder) ? folder : undefined;
}

/**
 * Whether a folder holds this package, and not the older project that uses the same marketplace and
 * plugin names.
 */
export function isOurPackage(folder: string): boolean {
  // Even a sparse checkout of ours has this file.
  return existsSync(join(folder, "plugins/frontier/scripts/stand-in.mjs"));
}
