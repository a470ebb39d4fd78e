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

/** Plans the provider in pi's `models.json`. The default model is in another file, which is never touched. */
export function planPi(entry: Entry): Change {
  const { provider: name, baseUrl, model, contextWindow } = entry;
  const file = readSettings(hostPath("pi", "models.json"));
  let { text, value } = readJsonc<{ providers?: Record<string, Provider> }>(file);
  const isTable = (node: unknown) => Object.prototype.toString.call(node) === "[object Object]";
  if (!isTable(value) || ("providers" in value && !isTable(value.providers)))
    throw leftAlone(file.path, 'it is not an object with "providers" in it. Fix it');
  const existing = value.providers?.[name];
  const models = listOf(existing?.models);
  const at = models.findIndex(({ id }) => id === model);
  const after = ok(`pi --provider ${name} --model ${quoteForShell(model)}`);
  // The old Frontier plugin wrote no `api`, without which pi rejects the file, and one fixed `maxTokens`.
  const isOld =
    !existing?.api &&
    models.length > 0 &&
    models.every((old) => !old.api && old.maxTokens === 32_768);
  const place = (url = "") =>
    URL.canParse(url) && serverOf(url) + new URL(url).pathname.replace(/\/$/, "");
  const moves = existing && place(existing.baseUrl) !== place(baseUrl);
  if (BUILT_IN.test(name) || (existing && existing.name !== OUR_NAME && !isOld)) {
    if (!moves && at >= 0) return { edits: [], offer: "", after };
    throw leftAlone(
      file.path,
      `pi has its own provider "${name}". Set "piProvider" to another name in the config`,
    );
  }
  if (moves && !entry.mayMove)
    throw leftAlone(file.path, `"${name}" has another address. Run \`frontier trust\``);

  const compat = { supportsDeveloperRole: false, supportsReasoningEffort: false };
  const fields = { name: OUR_NAME, baseUrl, api: "openai-completions", apiKey: keyFor(entry) };
  const limits = { contextWindow, maxTokens: Math.min(16_384, contextWindow >> 2) };
  const set = (path: JSONPath, to: unknown) => {
    text = setJsonc(text, ["providers", name, ...path], to);
  };
  const update = (path: JSONPath, from: object, to: object) => {
    for (const [key, wanted] of Object.entries(to))
      if (Reflect.get(from, key) !== wanted) set([...path, key], wanted);
  };
  if (!existing) set([], { ...fields, compat, models: [{ id: model, ...limits }] });
  else {
    update([], existing, fields);
    // The old models are another server's.
    if (at < 0 && moves) set(["models"], [{ id: model, ...limits }]);
    else if (at < 0) set(["models", -1], { id: model, ...limits });
    else update(["models", at], models[at] ?? {}, isOld ? limits : { contextWindow });
  }
  const offer = isOld
    ? `repair the old plugin's provider "${name}", which pi rejects`
    : `add ${model} as "${name}"`;
  return { edits: [...entry.keyEdits(), { file, text }], offer, after };
}

// pi 0.73 spells a variable NAME and 1.x spells it $NAME, and each sends the other's spelling as the key. Both run commands.
function keyFor({ keyVariable, keyFile }: Entry): string {
  if (keyVariable) return `!printenv ${quoteForShell(keyVariable)}`;
  return keyFile ? `!cat ${quoteForShell(keyFile)}` : "none";
}
