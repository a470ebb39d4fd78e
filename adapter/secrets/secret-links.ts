import { existsSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { listEntries } from "../base/disk.ts";
import { isSecretFile } from "./secret-files.ts";

/**
 * The files that a folder's links with a secret's name lead to, as `.env` may to `config/local`.
 * They are as secret.
 */
export function linkedSecrets(folder: string): string[] {
  return listEntries(folder)
    .filter((entry) => entry.isSymbolicLink() && isSecretFile(entry.name))
    .map(({ name }) => join(folder, name))
    .filter((link) => existsSync(link) && statSync(link).isFile())
    .map((link) => realpathSync.native(link));
}
