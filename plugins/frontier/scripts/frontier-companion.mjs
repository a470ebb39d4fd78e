#!/usr/bin/env node
// The plugin's entry. Hosts copy this folder alone and build nothing, so it has no dependencies: it
// finds or installs the matching version of the package, and runs that.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { getPackage } from "./package.mjs";
import { standIn } from "./stand-in.mjs";

const [command = "help", ...args] = process.argv.slice(2);
const program =
  command === "hook" ? "hook.mjs" : command === "audit" ? "frontier-audit.mjs" : undefined;

try {
  if (command === "mcp") await standIn(args);
  else {
    process.argv.splice(2, Infinity, ...(program ? args : [command, ...modernise(args)]));
    process.env.FRONTIER_SESSION ||= process.env.FRONTIER_COMPANION_SESSION_ID ?? "";
    await import(pathToFileURL(join(await getPackage(), "dist", program ?? "frontier.mjs")).href);
  }
} catch (error) {
  console.error(/** @type {Error} */ (error).message);
  // Claude Code shows a hook's message, and stops there, only on 2.
  process.exitCode = command === "hook" ? 2 : 1;
}

/**
 * Callers of the older companion pass `--flag=false`, and all of a slash command's arguments as one
 * word.
 * @param {string[]} given
 */
function modernise(given) {
  const isPacked = given.length === 1 && /^(status|result|cancel|setup)$/.test(command);
  const words = isPacked ? (given.join().match(/\S+/g) ?? []) : given;
  return words.flatMap((word, at) => {
    const [, flag = "", value] =
      /^(--(?:write|background|json|apply|apply-codex))=(true|false)$/.exec(word) ?? [];
    return !flag || words.slice(0, at).includes("--") ? word : value === "true" ? flag : [];
  });
}
