import { parse, stringify, type TomlError } from "smol-toml";
import { hostPath } from "../hosts/settings.ts";
import type { Entry } from "./entry.ts";
import { type Finding, ok } from "./finding.ts";
import { type Change, leftAlone, readSettings, type SettingsFile } from "./settings-file.ts";

type Tables = Record<string, Record<string, unknown>>;
type Settings = { profile?: string; profiles?: Tables; model_providers?: Tables } & Record<
  string,
  unknown
>;

const MARK = "# Added by frontier setup";

/** Plans a profile in a file of its own, unless there is an `obstacle`, and the repair of `config.toml` either way. */
export function planCodex(entry: Entry, obstacle: Finding | undefined): Change {
  const main = readSettings(hostPath("codex", "config.toml"));
  const repair = { file: main, text: retireOldTables(main, entry, !obstacle) };
  const repairs =
    repair.text === main.text ? [] : ["repair the old plugin's tables, which Codex rejects"];
  if (obstacle) return { edits: [repair], offer: `${repairs}`, after: obstacle };
  const file = readSettings(hostPath("codex", `${entry.profile}.config.toml`));
  return {
    edits: [...entry.keyEdits(), { file, text: writeProfile(file, entry) }, repair],
    offer: [...repairs, `add ${entry.model} as "${entry.profile}"`].join(", and "),
    after: ok(`codex --profile ${entry.profile}`),
  };
}

/** Each setting is one line, so that a later change replaces that line and keeps all that the user added. */
function writeProfile(file: SettingsFile, entry: Entry): string {
  if (file.bytes && !file.text.includes(MARK))
    throw leftAlone(
      file.path,
      'it is a profile of your own. Set "codexProfile" to another name in the config',
    );
  const quote = JSON.stringify;
  // Not the name that pi has: Codex reserves "ollama", and would merge a provider of the user's into ours.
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
  readToml(file);
  if (!entry.mayMove && !file.text.includes(quote(entry.baseUrl)))
    throw leftAlone(file.path, "it has another address. Run `frontier trust`");
  return lines.reduce((text, line) => {
    const setting = new RegExp(`^${line.split(" ")[0]}\\s*=.*?(?=\\s*(#[^"\\n]*)?$)`, "m");
    if (setting.test(text.split(/^\s*\[/m)[0] ?? "")) return text.replace(setting, () => line);
    throw leftAlone(file.path, `it no longer sets ${line.split(" ")[0]} on one line. Move it away`);
  }, file.text);
}

/** Comments out what the old Frontier plugin wrote and Codex now rejects: a profile table, and a provider "ollama". */
function retireOldTables(
  file: SettingsFile,
  { profile, provider }: Entry,
  replaced: boolean,
): string {
  const settings = readToml(file);
  const { profiles = {}, model_providers: providers = {} } = settings;
  const { model: _model, model_provider: named, ...more } = profiles[profile] ?? {};
  const isOld =
    named === provider && Object.keys(more).length === 0 && settings.profile !== profile;
  const old: string[] = [];
  // Codex sends a profile that it cannot find to the default provider, so the table stays until a file replaces it.
  if (isOld && replaced && delete profiles[profile]) old.push(`profiles.${profile}`);
  const isOldOllama = named === "ollama" || "frontier-ollama" in profiles;
  if (isOldOllama && delete providers.ollama) old.push("model_providers.ollama");
  let inOld = false;
  const text = file.text.replace(/^.+/gm, (line) => {
    if (/^\s*\[/.test(line)) inOld = old.includes(line.replace(/#.*|[\s"'[\]]/g, ""));
    return inOld && /^\s*[^\s#]/.test(line) ? `# ${line}` : line;
  });
  const meaning = (all: Settings) => stringify({ profiles: {}, model_providers: {}, ...all });
  if ((replaced && profiles[profile]) || meaning(readToml({ ...file, text })) !== meaning(settings))
    throw leftAlone(
      file.path,
      `Codex rejects profiles.${profile} and model_providers.ollama there. Remove them`,
    );
  return text;
}

function readToml({ path, text }: SettingsFile): Settings {
  try {
    return parse(text, { integersAsBigInt: "asNeeded" });
  } catch (error) {
    // Its message quotes the file, which may hold a key.
    throw leftAlone(path, `line ${(error as TomlError).line} is not valid TOML. Fix it`);
  }
}
