import { FrontierError, runSetup } from "../../adapter/index.ts";
import { describeSetup } from "../../tools/setup-text.ts";
import type { Command } from "../call.ts";
import { confirm } from "../confirm.ts";

/** `frontier setup`. */
export const runSetupCommand: Command = async ({ flags, host }) => {
  const apply = flags.apply || flags["apply-codex"];
  const stopped = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.once(name, () => stopped.abort(new FrontierError("cancelled", "Setup was cancelled.")));
  }
  const report = await runSetup(
    { apply, confirm: flags.yes ? async () => true : confirm },
    { ...host, signal: stopped.signal },
  );
  return { text: describeSetup(report), json: report, exitCode: report.ready ? 0 : 1 };
};
