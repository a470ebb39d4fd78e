import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { LedgerEntry } from "../../schemas/ledger-entry.ts";
import { listFolder } from "../base/disk.ts";
import { sha256 } from "../base/hash.ts";
import { isNamedSession } from "../base/host.ts";
import { NO_USAGE } from "../models/prices.ts";
import { statePath, writePrivate } from "../state/files.ts";
import { appendLine, followLines } from "../state/lines.ts";

/** What is known of a request before it is sent. */
export type EntryHead = Pick<
  LedgerEntry,
  "session" | "workspace" | "kind" | "call" | "side" | "provider" | "model"
>;

/** A new entry, timed now, with nothing used unless `rest` says so. */
export function makeEntry(
  head: EntryHead,
  rest: Partial<LedgerEntry> & Pick<LedgerEntry, "outcome">,
): LedgerEntry {
  const { session, workspace, kind, call, side, provider, model } = head;
  const known = { session, workspace, kind, call, side, provider, model };
  return {
    id: randomUUID(),
    at: new Date().toISOString(),
    ...known,
    usage: NO_USAGE,
    latencyMs: 0,
    ...rest,
  };
}

/** Appends an entry to the file of its day. */
export function record(entry: LedgerEntry): void {
  const day = dayOf(new Date(entry.at));
  // An empty file for each day of a session lets the gate read only those days.
  const marker = join(sessionFolder(entry.session), "days", day);
  if (isNamedSession(entry.session) && !existsSync(marker)) writePrivate(marker, "");
  appendLine(dayPath(day), entry);
}

/** Gives a function that returns a day's new entries on each call. */
export function followDay(day: string): () => LedgerEntry[] {
  return followLines(dayPath(day));
}

/** The days on which a session has entries. */
export function daysOfSession(session: string): string[] {
  return listFolder(join(sessionFolder(session), "days"));
}

/** The folder for what is kept about a session. */
export function sessionFolder(session: string): string {
  return statePath("sessions", sha256(session).slice(0, 32));
}

/** A date on the user's own calendar, as `YYYY-MM-DD`. */
export function dayOf(date: Date): string {
  const localMs = date.getTime() - date.getTimezoneOffset() * 60_000;
  return new Date(localMs).toISOString().slice(0, 10);
}

function dayPath(day: string): string {
  return statePath("ledger", `${day}.jsonl`);
}
