import { type SetupReport, toPlainText } from "../adapter/index.ts";

/** The report of `frontier setup`: a line for each check, the verdict, then what to do next. */
export function describeSetup({ ready, checks, nextSteps }: SetupReport): string {
  const rows = Object.entries(checks).map(
    ([name, { status, summary }]) => `${status.padEnd(5)} ${name.padEnd(14)} ${summary}`,
  );
  const steps = nextSteps.map((step, index) => `${index + 1}. ${step}`);
  let verdict = "Not ready. Next:";
  if (ready) verdict = steps.length > 0 ? "Ready. Optional:" : "Ready.";
  return toPlainText([...rows, "", verdict, ...steps].join("\n"));
}
