import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { unlessMissing } from "../base/disk.ts";
import { hasCode } from "../base/errors.ts";

/**
 * `<pid>-<start time>`: a name for one process that a recycled pid cannot take over. Safe in a file
 * name.
 */
export type ProcessId = string;

let own: ProcessId | undefined;

/** The id of this process. */
export function ownProcessId(): ProcessId {
  own ??= processIdOf(process.pid) ?? `${process.pid}-0`;
  return own;
}

/** Whether that very process still runs. */
export function isAlive(id: ProcessId): boolean {
  return id === ownProcessId() || processIdOf(pidOf(id)) === id;
}

/** The pid inside an id. */
export function pidOf(id: ProcessId): number {
  return Number.parseInt(id, 10);
}

/**
 * The id of the process that has this pid now, or `undefined` when none does. A zombie counts as
 * gone.
 */
export function processIdOf(pid: number): ProcessId | undefined {
  if (process.platform === "linux") return readFromProc(pid);
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (hasCode(error, "ESRCH")) return undefined;
  }
  return process.platform === "win32" ? `${pid}-0` : readFromPs(pid);
}

function readFromProc(pid: number): ProcessId | undefined {
  const stat = unlessMissing(() => readFileSync(`/proc/${pid}/stat`, "latin1"));
  if (stat === undefined) return undefined;
  // The command's name, in brackets, may itself hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const state = fields[0];
  const startTime = fields[19];
  return state === "Z" ? undefined : `${pid}-${startTime}`;
}

function readFromPs(pid: number): ProcessId | undefined {
  const { stdout } = spawnSync("/bin/ps", ["-o", "state=,lstart=", "-p", `${pid}`], {
    encoding: "utf8",
    env: { LC_ALL: "C", TZ: "UTC" },
  });
  // The line holds the state, which starts with Z for a zombie, and then the start time.
  const started = /^\s*[^Z\s]\S*\s+(.+)/.exec(stdout)?.[1];
  if (!started) return undefined;
  const startedMs = Date.parse(`${started.trim()} UTC`);
  return `${pid}-${startedMs}`;
}
