import { existsSync } from "node:fs";
import { join } from "node:path";
import { FrontierError } from "../base/errors.ts";
import { searchPath } from "./environment.ts";

/** The path of the sandbox's program. Throws, saying how to get it, when there is none. */
export function sandboxProgram(): string {
  const program = findSandbox();
  if (program) return program;
  throw new FrontierError(
    "sandbox_unavailable",
    process.platform === "linux"
      ? "The sandbox needs bubblewrap, and bwrap is not on PATH. " +
          "Run `sudo apt install bubblewrap` (or dnf, pacman)."
      : "The sandbox needs Linux, or macOS with sandbox-exec. " +
          "On Windows, run `wsl --install` and use Frontier there.",
  );
}

/** The path of the sandbox's program, or `undefined` where there is none. */
export function findSandbox(): string | undefined {
  if (process.platform === "linux") return findRealProgram("bwrap");
  return process.platform === "darwin" ? ["/usr/bin/sandbox-exec"].find(existsSync) : undefined;
}

/**
 * The first program of this name on PATH, under its folder's real path, which is how the sandbox
 * mounts it.
 */
export function findRealProgram(name: string): string | undefined {
  return searchPath()
    .map((folder) => join(folder, name))
    .find(existsSync);
}
