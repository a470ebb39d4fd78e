import { randomUUID } from "node:crypto";
import {
  lstatSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, relative } from "node:path";
import { unlessMissing } from "../base/disk.ts";
import { FrontierError } from "../base/errors.ts";
import { isInside } from "../base/root.ts";

/**
 * The real path of the absolute path `out`, which need not exist yet. Refuses one inside the
 * repository.
 */
export function resolveOutput(out: string, root: string): string {
  let existing = out;
  while (!unlessMissing(() => lstatSync(existing))) existing = dirname(existing);
  const real = unlessMissing(() => realpathSync.native(existing));
  if (!real || !lstatSync(real).isDirectory()) {
    throw new FrontierError(
      "bad_output",
      `${existing} is not a folder. Name another place with --out.`,
    );
  }
  const folder = join(real, relative(existing, out));
  if (!isInside(root, folder)) return folder;
  const message =
    `${out} is inside the audited repository, which it would change. ` +
    "Name a folder outside with --out.";
  throw new FrontierError("output_inside_repository", message);
}

/**
 * Writes the files in order, once no earlier signature is left. Renaming replaces a link and never
 * follows it.
 */
export function writeOutput(folder: string, files: Record<string, string>): void {
  const holds = (name: string) =>
    lstatSync(join(folder, name), { throwIfNoEntry: false })?.isFile();
  const isPacket = () =>
    readFileSync(join(folder, "evidence.json")).includes('"frontier.audit.packet.');
  const holdsOtherWork = holds("evidence.json") ? !isPacket() : holds("aar.json");
  if (holdsOtherWork) {
    const held = `${folder} holds a receipt or evidence that no audit wrote`;
    throw new FrontierError("bad_output", `${held}. Name another place with --out.`);
  }
  mkdirSync(folder, { recursive: true });
  for (const name of ["evidence.md", "signature.json", "aar-verify.txt", "aar.json"]) {
    rmSync(join(folder, name), { force: true });
  }
  for (const [name, content] of Object.entries(files)) {
    const temporary = join(folder, `.${randomUUID()}`);
    try {
      writeFileSync(temporary, content, { flag: "wx" });
      renameSync(temporary, join(folder, name));
    } finally {
      rmSync(temporary, { force: true });
    }
  }
}
