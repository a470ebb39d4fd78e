import { parse, stringify, type TomlError } from "smol-toml";
import { hostPath } from "../hosts/settings.ts";
import type { Entry } from "./entry.ts";
import { type Finding, ok } from "./finding.ts";
import { type Change, leftAlone, readSettings, type SettingsFile } from "./settings-file.ts";

type Tables = Record<string, Record<string, unknown>>;

interface Settings extends Record<string, unknown> {
  profile?: string;
  profiles?: Tables;
  model_providers?: Tables;
}

const MARK = "# Added by frontier setup";

/**
 * Plans a profile in a file of its own, unless there is an `obstacle`, and the repair of
 * `config.toml` either way.
 */
export function planCodex(entry: Entry, obstacle: Finding | undefined): Change {
  const main = readSettings(hostPath("codex", "config.toml"));
  const repair = { file: main, text: retireOldTables(main, entry, !obstacle) };
  const repairs =
    repair.text === main.text ? [] : ["repair the old plugin's tables, which Codex rejects"];
  if (obstacle) return { edits: [repair], offer: repairs.join(", and "), after: obstacle };
  const file = readSettings(hostPath("codex", `${entry.profile}.config.toml`));
  return {
    edits: [...entry.keyEdits(), { file, text: writeProfile(file, entry) }, repair],
    offer: [...repairs, `add ${entry.model} as "${entry.profile}"`].join(", and "),
    after: ok(`codex --profile ${entry.profile}`),
  };
}

/**
 * Each setting is one line, so that a later change replaces that line and keeps all that the user
 * added.
 */
function writeProfile(file: SettingsFile, entry: Entry): string {
  if (file.bytes && !file.text.includes(MARK)) {
    throw leftAlone(
      file.path,
      'it is a profile of your own. Set "codexProfile" to another name in the config',
    );
  }
  const quote = JSON.stringify;
  // Not the name that pi has: Codex reserves "ollama", and would merge a provider of the user's
  // into ours.
  const id = `${entry.profile}-backend`;
  const fields = [`name = "Frontier", base_url = ${quote(entry.baseUrl)}`];
  if (entry.keyVariable) fields.push(`env_key = ${quote(entry.keyVariable)}`);
  if (entry.keyFile) fields.push(`auth = { command = "cat", args = [${quote(entry.keyFile)}] }`);
  const lines = [
    `model = ${quote(entry.model)}`,
    `model_context_window = ${entry.contextWindow}`,
    `model_provider = "${id}"`,
    `model_providers.${id} = { ${fields.join(", ")} }`,
  ];
  if (!file.bytes) return [MARK, ...lines, 'web_search = "disabled"', ""].join("\n");
  // This throws unless the file is valid TOML.
  readToml(file);
  if (!entry.mayMove && !file.text.includes(quote(entry.baseUrl))) {
    throw leftAlone(file.path, "it has another address. Run `frontier trust`");
  }
  let { text } = file;
  for (const line of lines) {
    const [key] = line.split(" ");
    // The match stops before a comment at the end of the line, so that the comment stays.
    const setting = new RegExp(`^${key}\\s*=.*?(?=\\s*(#[^"\\n]*)?$)`, "m");
    const [beforeTables = ""] = text.split(/^\s*\[/m);
    if (!setting.test(beforeTables)) {
      throw leftAlone(file.path, `it no longer sets ${key} on one line. Move it away`);
    }
    text = text.replace(setting, () => line);
  }
  return text;
}

/**
 * Comments out what the old Frontier plugin wrote and Codex now rejects: a profile table, and a
 * provider "ollama".
 */
function retireOldTables(
  file: SettingsFile,
  { profile, provider }: Entry,
  replaced: boolean,
): string {
  // The old tables are deleted from these settings, which then say what the new text must mean.
  const settings = readToml(file);
  const { profiles = {}, model_providers: providers = {} } = settings;
  const { model: _model, model_provider: named, ...more } = profiles[profile] ?? {};
  const isOld =
    named === provider && Object.keys(more).length === 0 && settings.profile !== profile;
  const oldTables: string[] = [];
  // Codex sends a profile that it cannot find to the default provider, so the table stays until a
  // file replaces it.
  if (isOld && replaced) {
    delete profiles[profile];
    oldTables.push(`profiles.${profile}`);
  }
  if (named === "ollama" || "frontier-ollama" in profiles) {
    delete providers.ollama;
    oldTables.push("model_providers.ollama");
  }
  const text = commentOutTables(file.text, oldTables);
  const meaning = (all: Settings) => stringify({ profiles: {}, model_providers: {}, ...all });
  const profileClashes = replaced && profiles[profile];
  if (profileClashes || meaning(readToml({ ...file, text })) !== meaning(settings)) {
    throw leftAlone(
      file.path,
      `Codex rejects profiles.${profile} and model_providers.ollama there. Remove them`,
    );
  }
  return text;
}

function commentOutTables(text: string, names: string[]): string {
  let isInsideOne = false;
  return text.replace(/^.+/gm, (line) => {
    const isHeader = /^\s*\[/.test(line);
    if (isHeader) {
      const name = line.replace(/#.*|[\s"'[\]]/g, "");
      isInsideOne = names.includes(name);
    }
    const hasContent = /^\s*[^\s#]/.test(line);
    return isInsideOne && hasContent ? `# ${line}` : line;
  });
}

function readToml({ path, text }: SettingsFile): Settings {
  try {
    return parse(text, { integersAsBigInt: "asNeeded" });
  } catch (error) {
    // Its message quotes the file, which may hold a key.
    throw leftAlone(path, `line ${(error as TomlError).line} is not valid TOML. Fix it`);
  }
}
