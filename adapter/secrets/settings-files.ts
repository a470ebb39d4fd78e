import { readFileSync, statSync } from "node:fs";

/** The paths of settings files, which are secret when they hold a credential. */
export const SETTINGS_FILE =
  /(^|[\\/])(frontier\.config\.json|\.npmrc|\.yarnrc\.yml|\.condarc|pip\.conf)$/i;

// `${NAME}`, `{ "env": ... }` and `{ "file": ... }` only say where a key is.
const CREDENTIAL =
  /(api_?key|_auth|authident|token|password|extraheader|\bvalue)["']?\s*[=:](?!\s*("?\$\{|\{\s*"(env|file)"))|https?:\/\/[^\s/]+@/i;

/** Whether a path names a settings file that holds a credential. */
export function isSecretSettings(path: string): boolean {
  return SETTINGS_FILE.test(path) && holdsCredential(path);
}

/** Whether a file has a key, a token or an address with a login. */
export function holdsCredential(path: string): boolean {
  try {
    return statSync(path).isFile() && mentionsCredential(readFileSync(path));
  } catch {
    // What we cannot open, a worker cannot either.
    return false;
  }
}

/** Whether some content has a credential. Dropping zero bytes lets UTF-16 match too. */
export function mentionsCredential(content: Buffer): boolean {
  return CREDENTIAL.test(content.toString("latin1").replaceAll("\0", ""));
}
