import type { JSONPath } from "jsonc-parser";
import { serverOf } from "../base/address.ts";
import { quoteForShell } from "../base/format.ts";
import { listOf } from "../base/json.ts";
import { hostPath } from "../hosts/settings.ts";
import type { Entry } from "./entry.ts";
import { ok } from "./finding.ts";
import { type Change, leftAlone, readJsonc, readSettings, setJsonc } from "./settings-file.ts";

interface Provider {
  name?: string;
  baseUrl?: string;
  api?: string;
  models?: { id?: string; api?: string; maxTokens?: number }[];
}

const OUR_NAME = "Added by frontier setup";
// An entry under one of these names would redirect pi's own provider.
const BUILT_IN =
  /^(anthropic|openai|openai-codex|google|openrouter|github-copilot|groq|mistral|xai|deepseek)$/;

/**
 * Plans the provider in pi's `models.json`. The default model is in another file, which is never
 * touched.
 */
export function planPi(entry: Entry): Change {
  const { provider: name, baseUrl, model } = entry;
  const file = readSettings(hostPath("pi", "models.json"));
  const { text, value } = readJsonc<{ providers?: Record<string, Provider> }>(file);
  if (!isTable(value) || ("providers" in value && !isTable(value.providers))) {
    throw leftAlone(file.path, 'it is not an object with "providers" in it. Fix it');
  }
  const existing = value.providers?.[name];
  const after = ok(`pi --provider ${name} --model ${quoteForShell(model)}`);
  const isOld = isFromOldPlugin(existing);
  const moves = existing && placeOf(existing.baseUrl) !== placeOf(baseUrl);
  const isUsersOwn = existing && existing.name !== OUR_NAME && !isOld;
  if (BUILT_IN.test(name) || isUsersOwn) {
    const hasModel = listOf(existing?.models).some(({ id }) => id === model);
    if (hasModel && !moves) return { edits: [], offer: "", after };
    throw leftAlone(
      file.path,
      `pi has its own provider "${name}". Set "piProvider" to another name in the config`,
    );
  }
  if (moves && !entry.mayMove) {
    throw leftAlone(file.path, `"${name}" has another address. Run \`frontier trust\``);
  }
  const edit = { file, text: writeProvider(text, entry, existing) };
  const offer = isOld
    ? `repair the old plugin's provider "${name}", which pi rejects`
    : `add ${model} as "${name}"`;
  return { edits: [...entry.keyEdits(), edit], offer, after };
}

/** Adds the provider to the file's text, or sets only those of its values that differ. */
function writeProvider(original: string, entry: Entry, existing: Provider | undefined): string {
  const { provider: name, baseUrl, model, contextWindow } = entry;
  const fields = { name: OUR_NAME, baseUrl, api: "openai-completions", apiKey: keyFor(entry) };
  const limits = { contextWindow, maxTokens: Math.min(16_384, Math.floor(contextWindow / 4)) };
  const newModel = { id: model, ...limits };
  if (!existing) {
    const compat = { supportsDeveloperRole: false, supportsReasoningEffort: false };
    return setJsonc(original, ["providers", name], { ...fields, compat, models: [newModel] });
  }

  let text = original;
  const set = (path: JSONPath, to: unknown) => {
    text = setJsonc(text, ["providers", name, ...path], to);
  };
  const update = (path: JSONPath, from: object, to: object) => {
    for (const [key, wanted] of Object.entries(to)) {
      if (Reflect.get(from, key) !== wanted) set([...path, key], wanted);
    }
  };
  update([], existing, fields);
  const models = listOf(existing.models);
  const index = models.findIndex(({ id }) => id === model);
  const listed = models[index];
  if (listed) {
    update(["models", index], listed, isFromOldPlugin(existing) ? limits : { contextWindow });
  } else if (placeOf(existing.baseUrl) === placeOf(baseUrl)) {
    // The index -1 appends.
    set(["models", -1], newModel);
  } else {
    // The old models are another server's.
    set(["models"], [newModel]);
  }
  return text;
}

/**
 * The old Frontier plugin wrote no `api`, without which pi rejects the file, and one fixed
 * `maxTokens`.
 */
function isFromOldPlugin(provider: Provider | undefined): boolean {
  const models = listOf(provider?.models);
  if (provider?.api || models.length === 0) return false;
  return models.every(({ api, maxTokens }) => !api && maxTokens === 32_768);
}

/** One spelling for each address. */
function placeOf(url = ""): string | undefined {
  if (!URL.canParse(url)) return undefined;
  return serverOf(url) + new URL(url).pathname.replace(/\/$/, "");
}

function isTable(node: unknown): boolean {
  return typeof node === "object" && node !== null && !Array.isArray(node);
}

// pi 0.73 spells a variable NAME and 1.x spells it $NAME, and each sends the other's spelling as
// the key. Both run commands.
function keyFor({ keyVariable, keyFile }: Entry): string {
  if (keyVariable) return `!printenv ${quoteForShell(keyVariable)}`;
  return keyFile ? `!cat ${quoteForShell(keyFile)}` : "none";
}
