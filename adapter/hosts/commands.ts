import { runHost } from "./run.ts";
import { hostPath } from "./settings.ts";

/** A package or a marketplace that a host has. */
interface Source {
  /** What the host's commands call it. */
  source: string;
  /** Where its files are. */
  folder: string;
}

/** How a host installs Frontier, in its own commands. */
interface HostCommands {
  /** The user's file that those commands edit. */
  settings: () => string;
  /** What that file holds when Frontier may be turned on. */
  enabled: RegExp;
  list: () => Promise<Source[]>;
  /** The arguments of each command that is needed to add a folder. */
  add: (folder: string) => string[][];
  remove: (source: string) => string[][];
}

export const MARKETPLACE = "frontier-marketplace";
const PLUGIN = `frontier@${MARKETPLACE}`;

const plugin = (...args: string[]) => ["plugin", ...args];

export const HOSTS: Record<string, HostCommands> = {
  pi: {
    settings: () => hostPath("pi", "settings.json"),
    enabled: /"packages"/,
    list: listPiPackages,
    add: (folder) => [["install", folder]],
    remove: (source) => [["remove", source]],
  },
  claude: {
    settings: () => hostPath("claude", "settings.json"),
    enabled: /"frontier@frontier-marketplace":\s*true/,
    list: () => listMarketplaces("claude"),
    add: (folder) => [plugin("marketplace", "add", folder), plugin("install", PLUGIN)],
    remove: (source) => [plugin("marketplace", "remove", source)],
  },
  codex: {
    settings: () => hostPath("codex", "config.toml"),
    enabled: /"frontier@frontier-marketplace"\](?!\s*enabled\s*=\s*false)/,
    list: () => listMarketplaces("codex"),
    add: (folder) => [plugin("marketplace", "add", folder), plugin("add", PLUGIN)],
    remove: (source) => [plugin("remove", PLUGIN), plugin("marketplace", "remove", source)],
  },
};

async function listPiPackages(): Promise<Source[]> {
  const output = await runHost("pi", ["list"]);
  // Each package takes two lines: its address or path, and under that its folder.
  const entries = output.matchAll(/^ {2}(?:([\w+]{2,}:\S+)|\S).*\r?\n {4}(\S.*)/gm);
  // A remote package is removed by its address, and a local one by its folder.
  return [...entries].map(([, address, folder = ""]) => ({ source: address ?? folder, folder }));
}

async function listMarketplaces(host: string): Promise<Source[]> {
  let output: string;
  try {
    output = await runHost(host, plugin("marketplace", "list", "--json"));
  } catch (error) {
    // Codex lists nothing once a marketplace's folder has gone, as ours does when Node is upgraded.
    // Its complaint names that folder.
    const folder = /`frontier-marketplace` at (.+?): /.exec((error as Error).message)?.[1];
    if (!folder) throw error;
    return [{ source: MARKETPLACE, folder }];
  }
  const listed = JSON.parse(output);
  const marketplaces: Record<string, string>[] = listed.marketplaces ?? listed;
  return marketplaces.map(({ name, root, installLocation }) => ({
    source: `${name}`,
    folder: `${root ?? installLocation}`,
  }));
}
