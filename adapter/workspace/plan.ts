import { existsSync, lstatSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { unlessMissing } from "../base/disk.ts";
import { parentsOf } from "../base/root.ts";
import { git } from "../files/git.ts";
import {
  bytesOf,
  type Change,
  type FileVersion,
  findObstacle,
  isSame,
  readVersion,
} from "./file-version.ts";

/** Fits changes to the files under `root` as they are now: the steps to make, in order, and the paths that conflict. */
export async function planChanges(
  root: string,
  changes: Change[],
): Promise<{ steps: Change[]; conflicts: string[] }> {
  const steps: Change[] = [];
  const conflicts: string[] = [];
  const deleted = new Set(changes.filter(({ after }) => !after).map(({ path }) => path));
  const deletedByFold = new Map([...deleted].map((path) => [path.toLowerCase(), path]));
  const inodeOf = (path: string) => unlessMissing(() => lstatSync(join(root, path)))?.ino;
  // Deletions go first: one may clear the way for a folder, or a file, of the same name.
  for (const change of changes.toSorted(
    (one, other) => Number(!!one.after) - Number(!!other.after),
  )) {
    const { path } = change;
    // Where the disk ignores case, a file renamed from `A` to `a` is found under its new name too.
    const twin = change.before ? undefined : deletedByFold.get(path.toLowerCase());
    const isTwin =
      twin !== undefined && inodeOf(twin) !== undefined && inodeOf(twin) === inodeOf(path);
    const before = isTwin ? undefined : readVersion(root, path);
    const after = await merge(change.before, before, change.after);
    if (after === "conflict" || (after && !before && !isTwin && !isClear(root, path, deleted)))
      conflicts.push(path);
    else if (!isSame(before, after)) {
      const existing = parentsOf(path).filter(
        (parent) => !deleted.has(parent) && existsSync(join(root, parent)),
      );
      const keptFolders = before ? change.keptFolders : existing.length;
      steps.push({ path, before, after: after && withPermissions(after, before), keptFolders });
    }
  }
  return { steps, conflicts: conflicts.sort() };
}

type Side = FileVersion | undefined;

async function merge(base: Side, ours: Side, theirs: Side): Promise<Side | "conflict"> {
  if (isSame(ours, base) || isSame(ours, theirs)) return theirs;
  if (!base || !ours || !theirs || [base, ours, theirs].some(({ kind }) => kind === "link"))
    return "conflict";
  const kind = ours.kind === base.kind ? theirs.kind : ours.kind;
  if (ours.data === base.data) return { kind, data: theirs.data };
  if (theirs.data === base.data || theirs.data === ours.data) return { kind, data: ours.data };
  const merged = await mergeText([ours, base, theirs].map(bytesOf));
  return merged ? { kind, data: merged.toString("base64") } : "conflict";
}

async function mergeText(sides: Buffer[]): Promise<Buffer | undefined> {
  if (sides.some((side) => side.includes(0))) return undefined;
  const cwd = mkdtempSync(join(tmpdir(), "frontier-merge-"));
  try {
    for (const [index, side] of sides.entries()) writeFileSync(join(cwd, `${index}`), side);
    // The exit code counts conflicts, and a marker that no file holds shows them.
    const label = crypto.randomUUID();
    const merged = await git(["merge-file", "--stdout", "-L", label, "0", "1", "2"], {
      cwd,
      maxExitCode: 127,
    });
    return merged.includes(label) ? undefined : merged;
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

/** Whether a new file can go at `path` once the `deleted` ones have gone. */
function isClear(root: string, path: string, deleted: Set<string>): boolean {
  const obstacle = findObstacle(root, path);
  if (obstacle) return deleted.has(obstacle);
  const stat = unlessMissing(() => lstatSync(join(root, path)));
  if (!stat?.isDirectory()) return !stat || deleted.has(path);
  const names = readdirSync(join(root, path));
  return names.length > 0 && names.every((name) => isClear(root, `${path}/${name}`, deleted));
}

/** A file keeps its permissions, apart from the executable bits. */
function withPermissions(version: FileVersion, current: Side): FileVersion {
  if (current?.permissions === undefined) return version;
  const executable =
    version.kind === "executable" ? ((current.permissions & 0o444) >> 2) | 0o100 : 0;
  const toggled = version.permissions ?? (current.permissions & 0o666) | executable;
  return { ...version, permissions: version.kind === current.kind ? current.permissions : toggled };
}
