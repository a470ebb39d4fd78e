import { type SetupReport, toPlainText } from "../adapter/index.ts";

/** The report of `frontier setup`: a line for each check, the verdict, then what to do next. */
export function describeSetup({ ready, checks, nextSteps }: SetupReport): string {
  const rows = Object.entries(checks).map(
    ([name, { status, summary }]) => `${status.padEnd(5)} ${name.padEnd(14)} ${summary}`,
  );
  const verdict = ready ? `Ready.${nextSteps.length > 0 ? " Optional:" : ""}` : "Not ready. Next:";
  return toPlainText(
    [...rows, "", verdict, ...nextSteps.map((step, at) => `${at + 1}. ${step}`)].join("\n"),
  );
}
