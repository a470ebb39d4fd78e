import { resolve } from "node:path";
import {
  checkHealth,
  type HealthReport,
  halt,
  healthExitCode,
  liftHalt,
  reduceHealthFile,
  requestTrust,
} from "../../adapter/index.ts";
import type { Command } from "../call.ts";
import { confirm } from "../confirm.ts";
import type { Output } from "../output.ts";

/** `frontier halt`. */
export const runHalt: Command = ({ flags: { lift } }) => {
  if (lift) liftHalt();
  else halt();
  const text = lift
    ? "The halt is lifted."
    : "Halted: new consults and jobs are refused, and running ones are stopping. " +
      "`frontier halt --lift` ends this.";
  return { text, json: { halted: !lift } };
};

/** `frontier trust`. */
export const runTrust: Command = async ({ flags, host }) => {
  const { path, grants, trusted, grant } = await requestTrust(host);
  if (grants.length === 0) {
    return { text: `Nothing in ${path} needs trust.`, json: { path, grants, trusted } };
  }
  const shown = `${path} asks for:\n${grants.map((line) => `  ${line}`).join("\n")}`;
  const mustAsk = !trusted && !flags.yes;
  const agreed = mustAsk ? await confirm(`${shown}\nTrust it until it changes?`) : true;
  if (!agreed) {
    const message = "Nothing was trusted. To agree without a terminal, add --yes.";
    return {
      aside: message,
      json: { path, grants, trusted, error: { code: "not_confirmed", message } },
      exitCode: 1,
    };
  }
  grant();
  const done = "Trusted, until the file changes.";
  // The question has already shown what is granted.
  return { text: mustAsk ? done : `${shown}\n${done}`, json: { path, grants, trusted: true } };
};

/** `frontier health`. */
export const runHealth: Command = async ({ words: [path], host }) => {
  if (path) {
    const { report, warnings } = reduceHealthFile(resolve(host.cwd, path));
    const { errors, halted, blockers, propose_only } = report;
    return healthOutput(report, [errors, halted, blockers, propose_only, warnings].flat());
  }
  const report = await checkHealth(host);
  const lines = Object.entries(report.record.layers).flatMap(([layer, { checks }]) =>
    checks.map(({ id, status, summary }) => {
      const name = `${layer}/${id}`;
      return `${status.padEnd(5)} ${name.padEnd(20)} ${summary}`;
    }),
  );
  return healthOutput(report, lines);
};

function healthOutput(report: HealthReport, lines: string[]): Output {
  const text = [report.status, ...lines].join("\n  ");
  return { text, json: report, exitCode: healthExitCode(report.status) };
}
