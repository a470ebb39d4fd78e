import { basename } from "node:path";
import { fileURLToPath } from "node:url";

/** The path of one of our own programs. The build puts them beside every bundle. */
export function bundledProgram(name: "runner" | "supervisor" | "guard"): string {
  return fileURLToPath(new URL(`./${name}.mjs`, import.meta.url));
}

/** Node itself. A host such as pi may be a compiled program, and then Node comes from `PATH`. */
export function nodeProgram(): string {
  return /^node(js)?(\.exe)?$/i.test(basename(process.execPath)) ? process.execPath : "node";
}
