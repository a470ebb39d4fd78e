import { writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { expandHome } from "../base/disk.ts";

const FOLDERS = {
  pi: ["PI_CODING_AGENT_DIR", ".pi/agent"],
  claude: ["CLAUDE_CONFIG_DIR", ".claude"],
  codex: ["CODEX_HOME", ".codex"],
} as const;

/** A path in the folder of a host's own settings. */
export function hostPath(host: keyof typeof FOLDERS, name: string): string {
  const [variable, usualFolder] = FOLDERS[host];
  const moved = process.env[variable];
  if (!moved) return resolve(homedir(), usualFolder, name);
  // Only pi expands the tilde itself.
  return resolve(host === "pi" ? expandHome(moved) : moved, name);
}

/** Keeps a private, timestamped copy beside a settings file, and gives its path. */
export function backUp(path: string, bytes: Buffer): string {
  const time = new Date().toISOString().replace(/[:.]/g, "-");
  const backup = `${path}.frontier-backup-${time}`;
  writeFileSync(backup, bytes, { mode: 0o600 });
  return backup;
}
