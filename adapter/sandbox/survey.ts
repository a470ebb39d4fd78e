import { type Dirent, existsSync } from "node:fs";
import { basename, join } from "node:path";
import { setImmediate as yieldTurn } from "node:timers/promises";
import { listEntries } from "../base/disk.ts";
import { isSecretFile } from "../secrets/secret-files.ts";
import { isSecretSettings } from "../secrets/settings-files.ts";
import { statePath } from "../state/files.ts";
import { realPath } from "./environment.ts";

/** What in a workspace needs a rule of its own, as absolute paths. */
export interface Survey {
  /** Secret files and folders, and sockets and pipes, which lead to processes outside. */
  secrets: string[];
  /** Folders that by their name or kind hold other people's code, or a cache. */
  dependencies: string[];
  /** Folders that have a `.git`. */
  repositories: string[];
}

const DEPENDENCY_NAME = /^(node_modules|\.?venv|vendor|bower_components|Pods|deps|\.cache)$/;

/**
 * Walks the workspace as it is now, ignored folders included, but not the insides of installed
 * packages.
 */
export async function surveyWorkspace(workspace: string, signal?: AbortSignal): Promise<Survey> {
  const state = realPath(statePath());
  const survey: Survey = { secrets: [], dependencies: [], repositories: [] };
  const folders = [workspace];
  for (const [index, folder] of folders.entries()) {
    if (index % 200 === 199) await yieldTurn(undefined, { signal });
    const entries = listEntries(folder);
    const isInstalled = folder !== workspace && holdsPackages(folder, entries);
    const hasDependencyName = folder !== workspace && DEPENDENCY_NAME.test(basename(folder));
    if (isInstalled || hasDependencyName) survey.dependencies.push(folder);
    for (const entry of entries) {
      const path = `${folder}/${entry.name}`;
      if (entry.name === ".git") survey.repositories.push(folder);
      else if (isSecret(folder, entry)) survey.secrets.push(path);
      else if (isInstalled || path === state) continue;
      else if (entry.isDirectory()) folders.push(path);
      else if (entry.isSymbolicLink() && DEPENDENCY_NAME.test(entry.name)) {
        // Anyone can commit a link, so its target must prove what it is.
        if (holdsPackages(realPath(path) ?? "", listEntries(path))) survey.dependencies.push(path);
      }
    }
  }
  return survey;
}

/** Whether commands must be kept from this entry of `folder`. */
export function isSecret(folder: string, entry: Dirent): boolean {
  if (entry.isDirectory()) return isSecretFile(`${entry.name}/`);
  if (entry.isSocket() || entry.isFIFO()) return true;
  return isSecretFile(entry.name) || isSecretSettings(`${folder}/${entry.name}`);
}

function holdsPackages(folder: string, entries: Dirent[]): boolean {
  if (basename(folder) === "node_modules") return true;
  return (
    entries.some(({ name }) => name === "pyvenv.cfg" || name === "conda-meta") &&
    existsSync(join(folder, "lib"))
  );
}
