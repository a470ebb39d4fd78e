import type { Check } from "../../schemas/job.ts";
import type { WorkerResult } from "../worker/run-worker.ts";
import { isModelsFault } from "../worker/slips.ts";
import { hasPassed, isSameFailure } from "./check.ts";

/** What an attempt of a write job came to. */
export interface AttemptFacts {
  result: WorkerResult;
  /** This attempt changed the copy. */
  hasChanged: boolean;
  /** The job as a whole has something to show. */
  hasPatch: boolean;
  /** The runs of the check before and after this attempt. A job with no `verify` has none. */
  checks: { failedAtStart: boolean; before: Check | undefined; after: Check | undefined };
  maySwitchToText: boolean;
  isLast: boolean;
}

/** What follows an attempt. */
export type AttemptVerdict =
  | { kind: "done" }
  | { kind: "failed"; cause: "worker" | "noChanges" | "check" }
  /** The attempt got somewhere, so the next one goes on with its conversation. */
  | { kind: "goOn" }
  /** It went nowhere, so the next one starts a new conversation. */
  | { kind: "afresh"; inText: boolean };

/** Decides what follows an attempt. */
export function judgeAttempt(facts: AttemptFacts): AttemptVerdict {
  const { result, hasChanged, hasPatch, isLast } = facts;
  const { failedAtStart, before, after } = facts.checks;
  const isFailing = after !== undefined && !hasPassed(after);
  // Tools that changed nothing have failed, whatever the model says of them.
  const afresh = { kind: "afresh", inText: facts.maySwitchToText && !hasChanged } as const;

  if (result.kind === "stopped") {
    // Without the worker's word, only a check that it turned from red to green shows it finished.
    if (hasPatch && failedAtStart && !isFailing) return { kind: "done" };
    // With no failure to steer by, the next attempt could take half a patch for a whole one.
    const hasGoal = isFailing || !hasPatch;
    const mayDoBetter = !isLast && hasGoal && isModelsFault(result.error);
    return mayDoBetter ? afresh : { kind: "failed", cause: "worker" };
  }
  if (!hasPatch) {
    const mayDoBetter = !isLast && (isFailing || afresh.inText);
    return mayDoBetter ? afresh : { kind: "failed", cause: "noChanges" };
  }
  if (!isFailing) return { kind: "done" };
  if (isLast) return { kind: "failed", cause: "check" };
  return before && isSameFailure(before, after) ? afresh : { kind: "goOn" };
}
