import { dirname } from "node:path";
import { FrontierError } from "../base/errors.ts";
import { toPlainText } from "../base/format.ts";
import { bundledProgram } from "../base/programs.ts";

/** Runs one of a host's own commands, and gives what it printed. */
export async function runHost(name: string, args: string[]): Promise<string> {
  const { execa } = await import("execa");
  const { findProgram } = await import("../base/find-program.ts");
  const [file, ...firstArgs] = findProgram(name) ?? [];
  if (!file) throw new FrontierError("no_host", `${name} is not on PATH. Install it first.`);
  const result = await execa(file, [...firstArgs, ...args], {
    // The command runs away from any project, so that only the user's own settings count.
    cwd: dirname(bundledProgram("runner")),
    stdin: "ignore",
    reject: false,
    timeout: 120_000,
  });
  if (result.failed) {
    throw new FrontierError("host_failed", `${result.message}\nFix that, then retry.`);
  }
  return toPlainText(result.stdout);
}
