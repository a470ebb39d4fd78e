import { resolve } from "node:path";
import {
  checkHealth,
  halt,
  healthExitCode,
  liftHalt,
  reduceHealthFile,
  requestTrust,
} from "../../adapter/index.ts";
import type { Command } from "../call.ts";
import { confirm } from "../confirm.ts";

/** `frontier halt`. */
export const runHalt: Command = ({ flags: { lift } }) => {
  (lift ? liftHalt : halt)();
  const text = lift
    ? "The halt is lifted."
    : "Halted: new consults and jobs are refused, and running ones are stopping. `frontier halt --lift` ends this.";
  return { text, json: { halted: !lift } };
};

/** `frontier trust`. */
export const runTrust: Command = async ({ flags, host }) => {
  const { path, grants, trusted, grant } = await requestTrust(host);
  if (grants.length === 0)
    return { text: `Nothing in ${path} needs trust.`, json: { path, grants, trusted } };
  const shown = `${path} asks for:\n${grants.map((line) => `  ${line}`).join("\n")}`;
  if (!trusted && !flags.yes && !(await confirm(`${shown}\nTrust it until it changes?`))) {
    const message = "Nothing was trusted. To agree without a terminal, add --yes.";
    return {
      aside: message,
      json: { path, grants, trusted, error: { code: "not_confirmed", message } },
      exitCode: 1,
    };
  }
  grant();
  return {
    text: `${flags.yes || trusted ? `${shown}\n` : ""}Trusted, until the file changes.`,
    json: { path, grants, trusted: true },
  };
};

/** `frontier health`. */
export const runHealth: Command = async ({ words: [path], host }) => {
  const live = path ? undefined : await checkHealth(host);
  const { report, warnings } = live
    ? { report: live, warnings: [] }
    : reduceHealthFile(resolve(host.cwd, `${path}`));
  const checks = Object.entries(live?.record.layers ?? {}).flatMap(([layer, { checks }]) =>
    checks.map(
      ({ id, status, summary }) => `${status.padEnd(5)} ${`${layer}/${id}`.padEnd(20)} ${summary}`,
    ),
  );
  const issues = [
    report.errors,
    report.halted,
    report.blockers,
    report.propose_only,
    warnings,
  ].flat();
  const text = [report.status, ...(live ? checks : issues).map((line) => `  ${line}`)].join("\n");
  return { text, json: report, exitCode: healthExitCode(report.status) };
};
