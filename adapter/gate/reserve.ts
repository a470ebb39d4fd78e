import { rmSync } from "node:fs";
import type { AdvisorLimits } from "../../schemas/config.ts";
import type { LedgerEntry } from "../../schemas/ledger-entry.ts";
import { listFolder } from "../base/disk.ts";
import { OverBudget, Refusal } from "../base/errors.ts";
import { record } from "../ledger/ledger.ts";
import { isCharged, readTotals } from "../ledger/totals.ts";
import { readRecord, statePath, writeRecord } from "../state/files.ts";
import { isAlive, ownProcessId } from "../state/process-id.ts";
import { inQueue } from "../state/queue.ts";
import { decideHealth, decideSpend, type Spend } from "./decide.ts";
import { readHealth } from "./local-health.ts";

interface Reservation {
  owner: string;
  /** What the ledger gets if the owner dies: the worst case. */
  entry: LedgerEntry;
}

/**
 * Asks the gate about `entry`, which is the worst case of a request, and holds that much of the
 * budget until `settle`. Only one process at a time does this.
 */
export function reserve(
  entry: LedgerEntry,
  options: {
    limits: AdvisorLimits;
    consult?: Spend["consult"];
    allowedByUser?: boolean;
    signal: AbortSignal;
  },
): Promise<void> {
  const { limits, consult, allowedByUser, signal } = options;
  return inQueue("budget", { signal }, () => {
    const reserved = sweepReservations();
    const totals = readTotals(entry.session, reserved);
    const health = readHealth();
    const verdict = allowedByUser
      ? decideHealth(health)
      : decideSpend({ worstCase: entry.usage, consult }, limits, totals, health);
    if (!verdict.allowed) {
      const { code, message, forUser } = verdict;
      throw forUser ? new OverBudget(verdict, forUser) : new Refusal(code, message);
    }
    writeRecord(pathOf(entry), { owner: ownProcessId(), entry } satisfies Reservation);
  });
}

/** Records what a request really used, and frees its reservation if it had one. */
export function settle(entry: LedgerEntry): void {
  record(entry);
  if (entry.side !== "local") rmSync(pathOf(entry), { force: true });
}

/** Charges the reservations of dead processes, and returns the live ones. */
export async function chargeLostRequests(): Promise<LedgerEntry[]> {
  const names = listFolder(statePath("reservations"));
  if (names.length === 0) return [];
  return inQueue("budget", {}, sweepReservations);
}

/** Does the work of `chargeLostRequests`. The caller must hold the budget's lock. */
function sweepReservations(): LedgerEntry[] {
  const live: LedgerEntry[] = [];
  for (const name of listFolder(statePath("reservations"))) {
    const path = statePath("reservations", name);
    // Reservations are written under the lock, so any other file here is one that was left half
    // written. No request was sent for it.
    const reservation = name.endsWith(".json") ? readRecord<Reservation>(path) : undefined;
    if (reservation && isAlive(reservation.owner)) {
      live.push(reservation.entry);
      continue;
    }
    if (reservation && !isCharged(reservation.entry)) record(reservation.entry);
    rmSync(path, { force: true });
  }
  return live;
}

function pathOf({ id }: LedgerEntry): string {
  return statePath("reservations", `${id}.json`);
}
