// Where this plugin came from. The package is only ever built from there, never fetched from a
// registry by name.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { basename, isAbsolute, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const PLUGIN = resolve(fileURLToPath(import.meta.url), "../..");

/** What the server tells a client before any call, the version included. */
export const LISTING = JSON.parse(readText(PLUGIN, "listing.json"));

/**
 * `FRONTIER_SOURCE`, else the checkout or marketplace that holds this plugin, with its git remote
 * if it has one.
 * @returns {{ folder?: string, url?: string, ref?: string }}
 */
export function findSource() {
  const given = process.env.FRONTIER_SOURCE;
  if (given && !existsSync(given)) return { url: given.split("#")[0], ref: given.split("#")[1] };
  const checkout = resolve(PLUGIN, "../..");
  const folder = given ? resolve(given) : readVersion(checkout) ? checkout : findMarketplace();
  if (!existsSync(join(folder, ".git"))) return { folder };
  /** @param {string[]} args */
  const ask = (...args) => spawnSync("git", args, { cwd: folder, encoding: "utf8" }).stdout?.trim();
  return {
    folder,
    url: ask("config", "remote.origin.url") || folder,
    ref: ask("rev-parse", "HEAD"),
  };
}

/**
 * The version of our package in a folder, if that is what it holds.
 * @param {string} folder
 */
export function readVersion(folder) {
  const { name, version } = JSON.parse(readText(folder, "package.json") || "{}");
  return name === "pi-frontier" ? version : undefined;
}

/** Both hosts copy a plugin to `<home>/plugins/cache/<marketplace>/<plugin>/<version>`. */
function findMarketplace() {
  const [name, home] = [basename(resolve(PLUGIN, "../..")), resolve(PLUGIN, "../../../../..")];
  const inClaude = JSON.parse(readText(PLUGIN, "../../../../known_marketplaces.json") || "{}")[name]
    ?.installLocation;
  const table =
    readText(home, "config.toml")
      .split(`[marketplaces.${name}]`)[1]
      ?.split(/^\s*\[/m)[0] ?? "";
  const [, basic, literal] = /^\s*source\s*=\s*(?:("(?:\\.|[^"])*")|'(.*)')/m.exec(table) ?? [];
  const inCodex = basic ? JSON.parse(basic) : literal;
  return inClaude ?? (isAbsolute(inCodex ?? "") ? inCodex : join(home, ".tmp/marketplaces", name));
}

/** @param {string[]} parts */
function readText(...parts) {
  return existsSync(join(...parts)) ? readFileSync(join(...parts), "utf8").trimStart() : "";
}
