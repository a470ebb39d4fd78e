import {
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { basename, dirname, join, relative, sep } from "node:path";
import { listEntries } from "../base/disk.ts";
import { escapeRegex } from "../base/format.ts";
import { findIgnored, listProject } from "../files/project.ts";
import type { Confinement } from "./confinement.ts";
import { realPath } from "./environment.ts";
import { isSecret, surveyWorkspace } from "./survey.ts";

type Redirect = (text: string) => string;

/** What tools write inside `node_modules`. */
export const CACHE_NAME = /^(\.vite(st|-temp)?|\.cache|\.tmp)$/;

// These become real folders in the copy, since the links inside them must be made anew. Each path
// starts with the dependency folder's own name.
const OPENED =
  /^node_modules\/(@[^/]+|\.bin)$|^[^/]+\/(bin|lib(\/(python|pypy)[^/]*(\/site-packages)?)?)$|^\.cache\//;
// These small files may name the workspace: scripts, and what an editable install leaves.
const REWRITTEN =
  /\/bin\/[^/]+$|\.(pth|egg-link)$|\/(__editable__|_editable_)[^/]*\.py$|\/(pyvenv\.cfg|\.gitignore)$/;

/**
 * Makes the workspace's ignored dependencies usable in the copy, as real folders of links to the
 * read-only originals. Whatever was at those paths is replaced. Links and editable installs that
 * name the workspace then name the copy.
 */
export async function prepareDependencies({
  workspace,
  copy: namedCopy,
}: Confinement): Promise<void> {
  const copy = namedCopy && realPath(namedCopy);
  // Windows has no sandbox, so no command could use them.
  if (!copy || process.platform === "win32") return;
  const { dependencies } = await surveyWorkspace(workspace);
  const linked = await findLinked(workspace, dependencies);
  const tracked = linked.length > 0 ? await listProject(workspace) : [];
  const ownPath = new RegExp(`${escapeRegex(workspace)}(?=[/'"\\s]|$)`, "g");
  const redirect = (text: string) => text.replace(ownPath, () => copy);
  for (const folder of linked) {
    const place = relative(workspace, folder);
    const target = join(copy, place);
    // The worker may have removed a parent, or put a link to anywhere in its place.
    if (realPath(dirname(target)) !== dirname(target)) continue;
    const isPartlyTracked = tracked.some(
      (path) => path === place || path.startsWith(`${place}${sep}`),
    );
    if (!isPartlyTracked) await rm(target, { recursive: true, force: true });
    await mirror(realPath(folder) ?? folder, target, basename(folder), redirect);
  }
}

/**
 * Those of a workspace's dependency folders that a copy links to: the outermost that are ignored.
 */
export async function findLinked(workspace: string, dependencies: string[]): Promise<string[]> {
  // Ask about a file inside, since a virtual environment may ignore its own content.
  const ignored = await findIgnored(
    workspace,
    dependencies.map((folder) => `${relative(workspace, folder)}/x`),
  );
  const folders = ignored.map((path) => join(workspace, dirname(path)));
  return folders.filter((folder) => !folders.some((outer) => folder.startsWith(`${outer}${sep}`)));
}

async function mirror(
  source: string,
  target: string,
  name: string,
  redirect: Redirect,
): Promise<void> {
  const existing = lstatSync(target, { throwIfNoEntry: false });
  if (existing && !existing.isDirectory()) return;
  await mkdir(target, { recursive: true });
  const taken = new Set(readdirSync(target));
  for (const entry of listEntries(source)) {
    const from = join(source, entry.name);
    const to = join(target, entry.name);
    const inner = `${name}/${entry.name}`;
    if (CACHE_NAME.test(entry.name) || entry.name === ".git" || isSecret(source, entry)) continue;
    if (entry.isDirectory() && OPENED.test(inner)) {
      await mirror(from, to, inner, redirect);
      continue;
    }
    if (taken.has(entry.name)) continue;
    if (entry.isSymbolicLink()) symlinkSync(redirect(readlinkSync(from)), to);
    else if (entry.isFile() && REWRITTEN.test(inner)) rewriteOrLink(from, to, redirect);
    else symlinkSync(from, to);
  }
}

/** Only a small text file is rewritten. Any other is linked. */
function rewriteOrLink(source: string, target: string, redirect: Redirect): void {
  const { size, mode } = statSync(source);
  const content = size < 256 * 1024 ? readFileSync(source) : undefined;
  if (!content || content.includes(0)) symlinkSync(source, target);
  else writeFileSync(target, redirect(content.toString()), { mode });
}
