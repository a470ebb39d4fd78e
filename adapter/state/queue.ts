import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { listFolder } from "../base/disk.ts";
import { makePrivateFolder, statePath } from "./files.ts";
import { isAlive, ownProcessId } from "./process-id.ts";

export interface QueueOptions {
  /** How many may hold a place at once. */
  places?: number;
  /** Names the waiter in `listQueue`. No dots. */
  label?: string;
  signal?: AbortSignal | undefined;
}

let serial = 0;

/**
 * Runs `work` when its turn comes in a first-come, first-served queue that all processes share.
 * With one place it is a lock. A killed holder frees its place at once, which lock libraries that
 * watch a file's age cannot offer.
 *
 * This is Lamport's bakery algorithm over empty files named `<number>.<process>.<serial>.<label>`,
 * where number 0 means "still choosing".
 */
export async function inQueue<T>(
  name: string,
  options: QueueOptions,
  work: () => T | Promise<T>,
): Promise<T> {
  const { places = 1, label = "", signal } = options;
  const folder = makePrivateFolder(statePath("queues", name));
  const owner = `${ownProcessId()}.${serial}.${label}`;
  serial += 1;
  const choosing = join(folder, `${pad(0)}.${owner}`);
  writeFileSync(choosing, "", { mode: 0o600 });
  const lastTicket = listFolder(folder).sort().at(-1) ?? "0";
  const ticket = `${pad(Number.parseInt(lastTicket, 10) + 1)}.${owner}`;
  try {
    writeFileSync(join(folder, ticket), "", { mode: 0o600 });
    rmSync(choosing);
    // Whoever was choosing at the same moment may still draw a lower number.
    for (const rival of listFolder(folder).filter(isChoosing)) {
      while (listFolder(folder).includes(rival)) {
        if (isOwnerAlive(rival)) await sleep(1, undefined, { signal });
        else removeTickets(folder, [rival]);
      }
    }
    for (;;) {
      signal?.throwIfAborted();
      const ahead = listFolder(folder).filter((other) => !isChoosing(other) && other < ticket);
      if (ahead.length < places) return await work();
      const position = ahead.length - places + 1;
      // Only the next in line watches the holders, and the rest watch their neighbour: a long queue
      // must cost little.
      const watched = ahead.sort().slice(position === 1 ? 0 : -1);
      const abandoned = watched.filter((other) => !isOwnerAlive(other));
      if (abandoned.length > 0) removeTickets(folder, abandoned);
      else await sleep(Math.min(position * 10, 500));
    }
  } finally {
    rmSync(join(folder, ticket), { force: true });
    rmSync(choosing, { force: true });
  }
}

/** The labels of the live holders and waiters of a queue, first to last. */
export function listQueue(name: string): string[] {
  const folder = statePath("queues", name);
  const labels: string[] = [];
  for (const ticket of listFolder(folder).sort()) {
    if (isChoosing(ticket)) continue;
    if (isOwnerAlive(ticket)) labels.push(ticket.split(".")[3] ?? "");
    else removeTickets(folder, [ticket]);
  }
  return labels;
}

function isOwnerAlive(ticket: string): boolean {
  const [, processId = ""] = ticket.split(".");
  return isAlive(processId);
}

function removeTickets(folder: string, tickets: string[]): void {
  for (const ticket of tickets) rmSync(join(folder, ticket), { force: true });
}

function isChoosing(ticket: string): boolean {
  return ticket.startsWith(pad(0));
}

function pad(number: number): string {
  return `${number}`.padStart(12, "0");
}
