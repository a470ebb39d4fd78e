import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/**
 * Lends `use` the variables with which git takes `folder` for the work tree of a new, empty
 * repository. Git then reads no config, hook or object of any repository that is really there.
 */
export async function withStandIn<Result>(
  folder: string,
  use: (env: Record<string, string>) => Promise<Result>,
): Promise<Result> {
  const standIn = mkdtempSync(join(tmpdir(), "frontier-git-"));
  try {
    for (const part of ["objects", "refs"]) mkdirSync(join(standIn, part));
    writeFileSync(join(standIn, "HEAD"), "ref: refs/heads/main\n");
    return await use({ GIT_DIR: standIn, GIT_WORK_TREE: folder });
  } finally {
    rmSync(standIn, { recursive: true, force: true });
  }
}
