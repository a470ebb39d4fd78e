import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { FrontierError, hasCode } from "../base/errors.ts";
import { findWorkspace } from "../base/root.ts";
import { absolutePath, kindOf, nameOf, type Reach, resolvePath } from "./paths.ts";

const MAX_WALKED = 200_000;
const DEPENDENCY_FOLDER = /^(\.git|\.hg|\.svn|node_modules|\.?venv|__pycache__|\.tox|\.\w+_cache)$/;

/** The files under `root`, as sorted paths from it: what git lists, else a walk that skips dependency folders. */
export async function listFiles(root: string): Promise<string[]> {
  const listed = await listWithGit(root);
  return (listed.length ? listed : await walk(root)).sort();
}

/** The whole paths that a folder or a glob stands for. Where git ignores them all, they were named on purpose. */
export async function expand(
  spec: string,
  reach: Reach,
): Promise<{ kept: string[]; ignored: string[] }> {
  const steps = spec.split("/");
  const start = (count: number) => (count ? `${steps.slice(0, count).join("/")}/` : ".");
  // A folder such as `app/[id]` is a name, not a pattern.
  let literal = steps.length;
  while (literal && !kindOf(absolutePath(start(literal), reach.cwd))) literal--;
  const root = resolvePath(start(literal), reach);
  const pattern = steps.slice(literal).join("/") || "**";
  if (!/[*?[{(]/.test(pattern)) return { kept: [], ignored: [] };
  const { default: picomatch } = await import("picomatch");
  const isMatch = picomatch(pattern, { dot: true });
  const select = (paths: string[]) =>
    paths.sort().flatMap((path) => (isMatch(path) ? join(root, path) : []));
  const kept = new Set(select(await listWithGit(root)).filter(kindOf));
  const walking = walk(root, pattern.includes("**") ? Infinity : pattern.split("/").length);
  if (!kept.size) return { kept: select(await walking), ignored: [] };
  // The walk only serves the note now, so a huge build folder need not stop anything.
  return {
    kept: [...kept],
    ignored: select(await walking.catch(() => [])).filter((path) => !kept.has(path)),
  };
}

/** Lists links without following them. */
async function walk(root: string, depth = Infinity): Promise<string[]> {
  const found: string[] = [];
  const folders = [""];
  for (const folder of folders) {
    // A folder that cannot be opened shows no files.
    for (const entry of await readdir(join(root, folder), { withFileTypes: true }).catch(
      () => [],
    )) {
      const path = folder + entry.name;
      if (DEPENDENCY_FOLDER.test(entry.name)) continue;
      if (!entry.isDirectory()) found.push(path);
      else if (path.split("/").length < depth) folders.push(`${path}/`);
    }
    if (folders.length + found.length > MAX_WALKED) {
      throw new FrontierError(
        "input_too_large",
        `${root} holds over 200,000 files. Name a smaller folder.`,
      );
    }
  }
  return found;
}

/** What git lists under a folder; nothing outside a repository, or where git does not work. */
async function listWithGit(folder: string): Promise<string[]> {
  const { isRepository, listProject } = await import("./project.ts");
  const top = findWorkspace(folder);
  if (!isRepository(top)) return [];
  const under = nameOf(folder, top);
  const paths = await listProject(top, undefined, under).catch((error) => {
    if (!hasCode(error, "git_failed", "git_missing", "EACCES")) throw error;
    return [];
  });
  return under === "." ? paths : paths.map((path) => path.slice(under.length + 1));
}
