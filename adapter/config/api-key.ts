import { readFileSync } from "node:fs";
import type { ConfigFile } from "../../schemas/config.ts";
import { decodeText } from "../base/decode.ts";
import { unlessMissing } from "../base/disk.ts";
import { FrontierError } from "../base/errors.ts";

/** A key, and where it came from in words that are safe to show. */
export interface ApiKey {
  value: string;
  source: string;
}

/** Resolves the `apiKey` setting: `value`, else `env`, else `file`. A key that is not there is an error. */
export async function resolveApiKey(setting: NonNullable<ConfigFile["apiKey"]>): Promise<ApiKey> {
  const { value, env, file, jsonPath } = setting;
  const key =
    toKey(value, "the config") ??
    (env && keyFromEnvironment(env)) ??
    (file && (await keyFromFile(file, jsonPath)));
  if (key) return key;
  const reasons = [
    env && `${env} is not set`,
    file && `${file} holds no key${jsonPath ? ` at ${jsonPath}` : ""}`,
  ];
  const reason =
    reasons.filter(Boolean).join(", and ") || 'it has none of "value", "env" and "file"';
  const hint =
    env && env !== "FRONTIER_API_KEY" ? ' Under Codex, use FRONTIER_API_KEY or "file".' : "";
  throw new FrontierError(
    "bad_key",
    `"apiKey" cannot be resolved: ${reason}. Supply the key, or remove the setting.${hint}`,
  );
}

/** The key in a variable, if it is set. */
export function keyFromEnvironment(name: string): ApiKey | undefined {
  return toKey(process.env[name], name);
}

/** Trims a key, and makes sure that it can travel in a header. */
export function toKey(found: unknown, source: string): ApiKey | undefined {
  const value = typeof found === "string" ? found.trim() : "";
  if (/[^\x21-\x7e]/.test(value)) {
    throw new FrontierError(
      "bad_key",
      `The key in ${source} holds spaces, line breaks or other odd characters. Give the key alone, or set "jsonPath" for a JSON file.`,
    );
  }
  return value ? { value, source } : undefined;
}

async function keyFromFile(
  path: string,
  jsonPath: string | undefined,
): Promise<ApiKey | undefined> {
  const text = unlessMissing(() => decodeText(readFileSync(path)));
  if (text === undefined || !jsonPath) return toKey(text, path);
  const { parse } = await import("jsonc-parser");
  return toKey(
    jsonPath.split(".").reduce((node, name) => node?.[name], parse(text)),
    path,
  );
}
