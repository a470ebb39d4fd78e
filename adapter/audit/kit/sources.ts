import { lstatSync, readFileSync, realpathSync } from "node:fs";
import { dirname, extname, join } from "node:path";
import { decodeText } from "../../base/decode.ts";
import { unlessMissing } from "../../base/disk.ts";
import { isSecretFile } from "../../secrets/secret-files.ts";
import { type Language, stripComments } from "./comments.ts";

const MAX_BYTES = 600_000;
const LANGUAGES: [RegExp, Language][] = [
  [/^\.([cm]?[jt]s|[jt]sx|json)$|^#!.*(node|deno|bun)/, "script"],
  [/^\.(py|toml)$|^#!.*python/, "python"],
  [/^\.go$/, "go"],
  [/^\.rs$/, "rust"],
  [/^\.(sh|ya?ml)$|^#!/, "shell"],
];
const SET_APART = Object.entries({
  "vendored or built":
    /(^|\/)(node_modules|vendor(ed)?|third[_-]party|dist|build|\.?venv|__pycache__|\.next)\/|\.min\.\w+$|(^|\/)(package(-lock)?\.json|pnpm-lock\.yaml)$/,
  test: /(^|\/)(tests?|__tests__|__mocks__|fixtures|testdata)\/|[._](test|spec)\.\w+$|(^|\/)(test_[^/]*|conftest)\.py$/,
});

/**
 * A file to score, with the very bytes that its code came from, or the reason why it is not scored.
 */
export type Source = { code: string; bytes: Buffer; mode: string } | { skipped: string };

/** Reads `path`, which is relative to the real folder `target`. No link is followed. */
export function readSource(target: string, path: string): Source {
  if (isSecretFile(path)) return { skipped: "secret" };
  for (const [reason, pattern] of SET_APART) {
    if (pattern.test(path)) return { skipped: reason };
  }
  const extension = extname(path).toLowerCase();
  if (extension && !languageOf(extension)) return { skipped: "not source" };
  const file = join(target, path);
  const stats = unlessMissing(() => lstatSync(file));
  if (!stats?.isFile() || realpathSync.native(dirname(file)) !== dirname(file)) {
    return { skipped: "not a plain file" };
  }
  if (stats.size > MAX_BYTES) return { skipped: "too large" };
  const bytes = readFileSync(file);
  const text = decodeText(bytes).replace(/\r\n?/g, "\n");
  const shebang = /^#!.*/.exec(text)?.[0] ?? "";
  const language = languageOf(extension || shebang);
  if (!language) return { skipped: "not source" };
  const holdsPrivateJwk = text.includes('"kty"') && /"d"\s*:\s*"[\w-]{40}/.test(text);
  if (holdsPrivateJwk) return { skipped: "secret" };
  return {
    code: stripComments(text, language),
    bytes,
    mode: stats.mode & 0o100 ? "100755" : "100644",
  };
}

function languageOf(extensionOrShebang: string): Language | undefined {
  return LANGUAGES.find(([pattern]) => pattern.test(extensionOrShebang))?.[1];
}
