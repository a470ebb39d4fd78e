import { hostPath } from "../state/host-settings.ts";

/** How a host installs Frontier, in its own commands. */
interface HostCommands {
  /** The user's file that those commands edit. */
  settings: () => string;
  /** What that file holds when Frontier may be turned on. */
  enabled: RegExp;
  /** The host's sources: what its commands call each, and where its files are. */
  list: (
    run: (...args: string[]) => Promise<string>,
  ) => Promise<{ source: string; folder: string }[]>;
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
    list: async (run) => {
      // A remote source is removed by its address, and a local one by its folder.
      const entries = (await run("list")).matchAll(
        /^ {2}(?:([\w+]{2,}:\S+)|\S).*\r?\n {4}(\S.*)/gm,
      );
      return [...entries].map(([, address, folder = ""]) => ({
        source: address ?? folder,
        folder,
      }));
    },
    add: (folder) => [["install", folder]],
    remove: (source) => [["remove", source]],
  },
  claude: {
    settings: () => hostPath("claude", "settings.json"),
    enabled: /"frontier@frontier-marketplace":\s*true/,
    list: listMarketplaces,
    add: (folder) => [plugin("marketplace", "add", folder), plugin("install", PLUGIN)],
    remove: (source) => [plugin("marketplace", "remove", source)],
  },
  codex: {
    settings: () => hostPath("codex", "config.toml"),
    enabled: /"frontier@frontier-marketplace"\](?!\s*enabled\s*=\s*false)/,
    list: listMarketplaces,
    add: (folder) => [plugin("marketplace", "add", folder), plugin("add", PLUGIN)],
    remove: (source) => [plugin("remove", PLUGIN), plugin("marketplace", "remove", source)],
  },
};

async function listMarketplaces(run: (...args: string[]) => Promise<string>) {
  const listed = await run("plugin", "marketplace", "list", "--json").then(JSON.parse, (error) => {
    // Codex lists nothing once a marketplace's folder has gone, as ours does when Node is upgraded.
    const root = /`frontier-marketplace` at (.+?): /.exec(error.message)?.[1];
    return root ? [{ name: MARKETPLACE, root }] : Promise.reject(error);
  });
  const all: Record<string, string>[] = listed.marketplaces ?? listed;
  return all.map(({ name, root, installLocation }) => ({
    source: `${name}`,
    folder: `${root ?? installLocation}`,
  }));
}
