// `npm run check`: the plugin's manifests and front matter agree with each other and with the
// package.
import { deepStrictEqual as equal, match, ok } from "node:assert";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { LISTING } from "../cli/mcp/listing.ts";
import { TOOLS } from "../tools/definitions.ts";

const PLUGIN = "plugins/frontier";
const readJson = (path: string) => JSON.parse(readFileSync(path, "utf8"));

if (process.argv.includes("--write"))
  writeFileSync(`${PLUGIN}/listing.json`, JSON.stringify(LISTING, null, 2));
equal(
  readJson(`${PLUGIN}/listing.json`),
  LISTING,
  "listing.json is stale: run `npm run check -- --write`.",
);

for (const [market, manifest, servers] of [
  [".claude-plugin", ".claude-plugin", ".mcp.json"],
  [".agents/plugins", ".codex-plugin", "codex.mcp.json"],
]) {
  const { name, plugins } = readJson(`${market}/marketplace.json`);
  const listed = [name, plugins[0].name, plugins[0].source.path ?? plugins[0].source];
  equal(listed, ["frontier-marketplace", "frontier", `./${PLUGIN}`], `${market} lists ${listed}.`);
  const plugin = readJson(`${PLUGIN}/${manifest}/plugin.json`);
  equal(
    { name: plugin.name, version: plugin.version },
    LISTING.serverInfo,
    `${manifest} differs from package.json.`,
  );
  const entry = readJson(`${PLUGIN}/${servers}`).mcpServers.frontier.args[0].replace(
    /^\$\{\w+\}/,
    ".",
  );
  ok(existsSync(`${PLUGIN}/${entry}`), `${servers} starts ${entry}, which is missing.`);
}

const hooked = new RegExp(
  readJson(`${PLUGIN}/hooks/hooks.json`).hooks.UserPromptExpansion[0].matcher,
);
for (const path of readdirSync(PLUGIN, { recursive: true, encoding: "utf8" })) {
  const [, kind, name] =
    /^(commands|agents|skills)[\\/]([\w-]+)(?:[\\/]SKILL)?\.md$/.exec(path) ?? [];
  if (!kind) continue;
  const text = readFileSync(`${PLUGIN}/${path}`, "utf8").replaceAll("\r", "");
  const front =
    /^---\n((?:[a-z-]+: (?:"[^"\n]*"|\w(?:(?!: | #).)*)\n)+)---\n/.exec(text)?.[1] ?? "";
  match(
    front,
    /^description: /m,
    `${path} needs front matter of plain \`key: value\` lines, with a description.`,
  );
  const needed = kind === "commands" ? "disable-model-invocation: true" : `name: ${name}`;
  ok(front.split("\n").includes(needed), `${path} needs \`${needed}\`.`);
  ok(kind !== "commands" || hooked.test(`frontier:${name}`), `hooks.json does not match ${path}.`);
  ok(!/!`|```!/.test(text), `${path} has a shell block, which would run the user's text.`);
  for (const [, tool] of text.matchAll(/mcp__plugin_frontier_frontier__(\w+)/g))
    ok(Object.hasOwn(TOOLS, `${tool}`), `${path} names ${tool}, which is not a tool.`);
}
console.log("The plugin's manifests and front matter are in order.");
