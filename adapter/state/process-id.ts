import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { unlessMissing } from "../base/disk.ts";
import { hasCode } from "../base/errors.ts";

/** `<pid>-<start time>`: a name for one process that a recycled pid cannot take over. Safe in a file name. */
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

/** The id of the process that has this pid now, or `undefined` when none does. A zombie counts as gone. */
export function processIdOf(pid: number): ProcessId | undefined {
  if (process.platform === "linux") {
    const stat = unlessMissing(() => readFileSync(`/proc/${pid}/stat`, "latin1"));
    // The command's name, in brackets, may itself hold spaces and brackets.
    const fields = stat?.slice(stat.lastIndexOf(")") + 2).split(" ");
    return fields && fields[0] !== "Z" ? `${pid}-${fields[19]}` : undefined;
  }
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (hasCode(error, "ESRCH")) return undefined;
  }
  if (process.platform === "win32") return `${pid}-0`;
  const env = { LC_ALL: "C", TZ: "UTC" };
  const { stdout } = spawnSync("/bin/ps", ["-o", "state=,lstart=", "-p", `${pid}`], {
    encoding: "utf8",
    env,
  });
  const started = /^\s*[^Z\s]\S*\s+(.+)/.exec(stdout)?.[1];
  return started && `${pid}-${Date.parse(`${started.trim()} UTC`)}`;
}
