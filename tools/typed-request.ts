// What a person types after a slash command, the same in every host.
import { FrontierError } from "../adapter/index.ts";
import type { CallOptions } from "./call.ts";

/** Each flag's name, and what it takes: nothing, one value, or one value each time that it is given. */
type FlagKinds = Record<string, "switch" | "value" | "list">;

const CONSULT: FlagKinds = { file: "list", context: "value", "system-prompt": "value" };
const DELEGATE: FlagKinds = {
  ...{
    file: "list",
    protect: "list",
    write: "switch",
    background: "switch",
    "no-apply": "switch",
    advise: "switch",
  },
  ...{ verify: "value", harness: "value", model: "value", resume: "value", "timeout-ms": "value" },
};
const FLAG = /^(?:--(?:\s+|$)|(--[a-z][\w-]*|-m)(?:=|\s+|$))/i;
const VALUE = /^(?:"([^"]*)"|'([^']*)'|(?!--)([^\s"']\S*))(?:\s+|$)/;

/** The tool call that a `/frontier:consult` or `/frontier:delegate` stands for. `field` holds the text. */
export function readTypedRequest(name: "consult" | "delegate", typed: string) {
  const [tool, field] =
    name === "delegate" ? ([name, "task"] as const) : (["consult_advisor", "question"] as const);
  const { flags, text } = splitFlags(typed, name === "delegate" ? DELEGATE : CONSULT);
  if (!text)
    throw new FrontierError("bad_usage", `Give the ${field}: /frontier:${name} [flags] <${field}>`);
  const {
    file: files,
    "system-prompt": system_prompt,
    "no-apply": noApply,
    "timeout-ms": ms,
    advise,
    ...rest
  } = flags;
  const harness = rest.harness?.toString().toLowerCase();
  const timeoutMs = ms === undefined ? undefined : Number(ms) || 0;
  const extra = { noApply, advise, timeoutMs } as NonNullable<CallOptions["extra"]>;
  const given = Object.entries({ ...rest, [field]: text, harness, system_prompt, files }).filter(
    ([, value]) => value,
  );
  return { tool, field, args: Object.fromEntries(given), extra };
}

/** Splits the flags off the front of a command's text. From its first word on, or after `--`, it stays as typed. */
export function splitFlags(typed: string, kinds: FlagKinds) {
  const flags: Record<string, true | string | string[]> = {};
  let text = typed.trim();
  for (let flag = FLAG.exec(text); flag; flag = FLAG.exec(text)) {
    const [whole, spelling] = flag;
    text = text.slice(whole.length);
    if (!spelling) break;
    const name = spelling === "-m" ? "model" : spelling.slice(2);
    const kind = Object.hasOwn(kinds, name) && kinds[name];
    const value = kind === "switch" ? undefined : VALUE.exec(text);
    if (!kind || value === null || (!value && whole.endsWith("="))) {
      const known = Object.entries(kinds).map(
        ([key, takes]) => `--${key}${takes === "switch" ? "" : " VALUE"}`,
      );
      throw new FrontierError(
        "bad_usage",
        `Cannot read ${spelling}. Before the text, use: ${known.join(", ")}.`,
      );
    }
    text = text.slice(value?.[0].length);
    const given = value?.slice(1).join("");
    flags[name] =
      kind === "list" ? [flags[name] ?? [], `${given}`].flat().map(String) : (given ?? true);
  }
  return { flags, text };
}
