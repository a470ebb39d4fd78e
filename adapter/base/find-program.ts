import { delimiter, dirname, isAbsolute, resolve } from "node:path";
import readCmdShim from "read-cmd-shim";
import which from "which";
import { nodeProgram } from "./programs.ts";

/**
 * The command that starts a program on `PATH` with no shell, or `undefined` where it is not
 * installed.
 */
export function findProgram(name: string): string[] | undefined {
  // A relative entry, or Windows' look into the current folder, would find a program that a
  // repository brought.
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  const path = folders
    .map((folder) => which.sync(resolve(folder, name), { nothrow: true }))
    .find(Boolean);
  if (!path) return undefined;
  if (!/\.cmd$/i.test(path)) return [path];
  // npm's Windows shim needs a shell, so we run the entry that it names:
  // https://github.com/earendil-works/pi/issues/2464
  const entry = resolve(dirname(path), readCmdShim.sync(path).replaceAll("\\", "/"));
  return /\.exe$/i.test(entry) ? [entry] : [nodeProgram(), entry];
}

/** The command that installs a harness. pi's newer line cannot start on a Node before 22.19. */
export function installCommand(harness: string, nodeVersion = process.versions.node): string {
  if (harness === "codex") return "npm install -g @openai/codex";
  const [major = 0, minor = 0] = nodeVersion.split(".").map(Number);
  const runsNewerPi = major > 22 || (major === 22 && minor >= 19);
  const scope = runsNewerPi ? "@earendil-works" : "@mariozechner";
  return `npm install -g ${scope}/pi-coding-agent`;
}
