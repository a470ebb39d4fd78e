import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { makeCopy, releaseCopy } from "../../adapter/workspace/copy.ts";
import { capturePatch } from "../../adapter/workspace/patch.ts";
import { makeFolder, writeFiles } from "./folders.ts";

/** The folder of a finished job whose worker did `work` in its copy: a function of the root, or files to write. */
export async function makePatch(workspace, work, options = {}) {
  const job = makeFolder();
  const { root } = await makeCopy(workspace, job, options);
  if (typeof work === "function") await work(root);
  else writeFiles(root, work);
  await capturePatch(job);
  releaseCopy(job);
  return job;
}

/** Everything under a folder but `.git`: each file's bytes and executable bit, each link, each empty folder. */
export function readTree(root, folder = "") {
  const names = readdirSync(join(root, folder)).filter((name) => name !== ".git");
  if (names.length === 0 && folder) return { [folder]: "empty folder" };
  const trees = names.map((name) => {
    const path = join(folder, name);
    const stat = lstatSync(join(root, path));
    if (stat.isDirectory()) return readTree(root, path);
    if (stat.isSymbolicLink()) return { [path]: `link to ${readlinkSync(join(root, path))}` };
    return {
      [path]: (stat.mode & 0o100 ? "executable " : "") + readFileSync(join(root, path), "latin1"),
    };
  });
  return Object.assign({}, ...trees);
}
