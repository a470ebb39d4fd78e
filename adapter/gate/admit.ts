import type { LedgerEntry } from "../../schemas/ledger-entry.ts";
import { FrontierError, type Problem, Refusal, toProblem } from "../base/errors.ts";
import type { Caller } from "../base/host.ts";
import { makeEntry, record } from "../ledger/ledger.ts";
import { decideHealth } from "./decide.ts";
import { readHealth } from "./local-health.ts";

/** A call that ended without doing its work. */
export interface NotDone {
  status: "refused" | "failed";
  error: Problem;
}

/** Throws a refusal unless health allows work to start and files to change. */
export function admit(): void {
  const verdict = decideHealth(readHealth());
  if (!verdict.allowed) throw new Refusal(verdict.code, verdict.message);
}

/**
 * Turns the error that stopped a call into its result, and counts a refusal in the ledger. An error
 * that is not a `FrontierError` is a bug, and is thrown again.
 */
export function toNotDone(error: unknown, caller: Caller, kind: LedgerEntry["kind"]): NotDone {
  if (!(error instanceof FrontierError)) throw error;
  const refused = error instanceof Refusal;
  // An unhealthy installation may be one whose ledger cannot be written.
  if (refused && error.code !== "unhealthy") recordRefusal(error, caller, kind);
  return { status: refused ? "refused" : "failed", error: toProblem(error) };
}

function recordRefusal({ code }: Refusal, caller: Caller, kind: LedgerEntry["kind"]): void {
  const side = kind === "consult" ? "frontier" : "local";
  const head = { ...caller, kind, side, provider: "", model: "" } as const;
  record(makeEntry(head, { outcome: "refused", code }));
}
