import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { listFolder, unlessMissing } from "../base/disk.ts";
import { FrontierError } from "../base/errors.ts";

/**
 * Copies all that an outsider needs to check a job's receipt, and returns the paths. It replaces no
 * other content.
 */
export function exportReceipt(jobFolder: string, outDir: string): string[] {
  const folder = join(jobFolder, "receipt");
  if (!existsSync(join(folder, "aar.json"))) {
    const jobId = basename(jobFolder);
    const message = `Job ${jobId} has no receipt. Only a write job gets one, when it ends.`;
    throw new FrontierError("no_receipt", message);
  }
  // A write that was killed leaves a temporary file, whose name ends in digits.
  const names = listFolder(folder).filter((name) => /\.(json|diff)$/.test(name));
  const copies = names.map((name) => ({
    path: resolve(outDir, name),
    content: readFileSync(join(folder, name)),
  }));
  const taken = copies.find(({ path, content }) =>
    unlessMissing(() => !readFileSync(path).equals(content)),
  );
  if (taken) {
    throw new FrontierError(
      "output_exists",
      `${taken.path} exists with other content. Name another folder.`,
    );
  }
  mkdirSync(outDir, { recursive: true });
  for (const { path, content } of copies) writeFileAtomic.sync(path, content);
  return copies.map(({ path }) => path);
}
