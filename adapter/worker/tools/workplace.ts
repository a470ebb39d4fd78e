import { isAbsolute, join, relative } from "node:path";
import { FrontierError, hasCode, toProblem } from "../../base/errors.ts";
import { isInside } from "../../base/root.ts";
import { type Reach, resolvePath, unroot } from "../../files/paths.ts";
import type { Attachment } from "../../files/resolve.ts";
import type { Confinement } from "../../sandbox/confinement.ts";

/** Where a worker's tools act: the workspace, which they only read, or a write job's copy. */
export interface Workplace extends Confinement {
  /** The files that the worker was given, which it may open by their names. */
  attachments: Attachment[];
  signal: AbortSignal;
}

/** What a worker may read. A copy's dependencies are links into the workspace. */
export function reachOf({ cwd, copy, workspace, readable }: Confinement): Reach {
  return { cwd, roots: [copy ?? workspace, workspace, ...readable] };
}

/** The path that a model means. In a write job, the workspace's own path stands for the copy's. */
export function meantPath(given: string, place: Workplace): string {
  const { workspace, copy, cwd, attachments } = place;
  const path = unroot(given, cwd);
  const isAttached = attachments.some((file) => file.path === path);
  if (!copy || isAttached || !isAbsolute(path) || isInside(copy, path)) return path;
  return isInside(workspace, path) ? join(copy, relative(workspace, path)) : path;
}

/** The real path of a file that the worker may change. Refuses any other. */
export function writablePath(given: string, place: Workplace): string {
  const { copy, cwd } = place;
  const path = resolvePath(meantPath(given, place), { cwd, roots: copy ? [copy] : [] });
  // The sandbox keeps commands out of it, and we run git there.
  if (copy && relative(copy, path).toLowerCase().split(/[\\/]/).includes(".git")) {
    throw new FrontierError(
      "bad_path",
      `${given} is inside .git. Change the project's files only.`,
    );
  }
  return path;
}

/** Runs a tool's work. What the model can put right comes back as the output, and is not thrown. */
export async function orExplain(place: Workplace, work: () => Promise<string>): Promise<string> {
  try {
    return await work();
  } catch (error) {
    place.signal.throwIfAborted();
    const isAboutPath = hasCode(error, "EACCES", "EISDIR", "ENOENT", "ENOTDIR", "EEXIST");
    if (error instanceof FrontierError || isAboutPath) return toProblem(error).message;
    throw error;
  }
}
