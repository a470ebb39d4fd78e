import { existsSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { listEntries } from "../base/disk.ts";
import { isInside, parentsOf } from "../base/root.ts";
import { makePrivateFolder, writePrivate } from "../state/files.ts";
import type { Confinement } from "./confinement.ts";
import { CACHE_NAME } from "./dependencies.ts";
import { realPath } from "./environment.ts";
import { accessTo, type Policy } from "./policy.ts";

const ISOLATION =
  "--unshare-all --die-with-parent --cap-drop ALL --proc /proc --dev /dev --tmpfs /tmp";

// This is a comment in most settings formats, so that a program which loads `.env` or git's config
// carries on.
const PLACEHOLDER = "# Frontier's sandbox hides this file, which may hold a secret.\n";

/** The options that make bubblewrap enforce a policy, starting from an empty root. */
export function bubblewrapOptions(
  policy: Policy,
  { workspace, copy, cwd, scratch }: Confinement,
): string[] {
  const placeholder = join(scratch, "home", ".hidden");
  if (!existsSync(placeholder)) writePrivate(placeholder, PLACEHOLDER);
  const mounts: Mount[] = [];
  const sealed = ["/"];
  for (const [path, access] of policy.rules) {
    if (access !== "deny") {
      mounts.push([path, access === "read" ? "--ro-bind" : "--bind", path]);
    } else if (statSync(path).isDirectory()) {
      mounts.push([path, "--tmpfs"]);
      sealed.push(path);
    } else {
      mounts.push([path, "--ro-bind", placeholder]);
    }
  }
  for (const [alias, real] of policy.aliases) {
    const isReached = [...policy.aliases.keys()].some(
      (other) => other !== alias && isInside(other, alias),
    );
    if (!isReached && accessTo(policy.rules, alias) === "deny") {
      mounts.push([alias, "--symlink", real]);
    }
  }
  if (copy) {
    const links = redirectToCopy(workspace, copy, mounts, join(scratch, "home", ".links"));
    mounts.push([workspace, "--bind", links]);
    sealed.push(workspace);
  } else {
    mounts.push(...policy.dependencies.flatMap(throwawayCaches));
  }
  // A folder must be mounted before anything inside it.
  mounts.sort(([a], [b]) => a.length - b.length);
  const mounting = mounts.flatMap(([path, ...options]) => [...options, path]);
  const sealing = sealed.flatMap((path) => ["--remount-ro", path]);
  return [...ISOLATION.split(" "), ...mounting, ...sealing, "--chdir", cwd, "--"];
}

type Mount = [path: string, ...options: string[]];

/**
 * Fills the original's path, around its dependencies, with links into the copy. Whatever a
 * dependency imports from the workspace is then the copy's file under the copy's name; a second
 * mount would load such a module twice. The links are made in the folder `links`, since a large
 * project has more of them than bubblewrap takes arguments.
 */
function redirectToCopy(workspace: string, copy: string, mounts: Mount[], links: string): string {
  const taken = new Set(mounts.map(([path]) => relative(workspace, path)));
  const above = new Set([...taken].flatMap(parentsOf));
  const fill = (folder: string): void => {
    makePrivateFolder(join(links, folder));
    for (const { name } of listEntries(join(copy, folder))) {
      const path = join(folder, name);
      if (taken.has(path)) continue;
      if (above.has(path)) fill(path);
      else symlinkSync(join(copy, path), join(links, path));
    }
  };
  rmSync(links, { recursive: true, force: true });
  fill("");
  return links;
}

/** Lets tools write the caches that they keep in a read-only `node_modules`, into memory. */
function throwawayCaches(folder: string): Mount[] {
  const caches = listEntries(folder).filter(
    (entry) => entry.isDirectory() && CACHE_NAME.test(entry.name),
  );
  return caches.map(({ name }) => [join(realPath(folder) ?? folder, name), "--tmpfs"]);
}
