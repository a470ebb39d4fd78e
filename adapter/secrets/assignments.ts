import type { Span } from "./shapes.ts";

/**
 * Under these names any literal is a secret. Under the rest of `NAME`, which code uses freely, it
 * must look like one.
 */
const SURE_NAME =
  "pass(?:word|wd|phrase)|[_.-]pass|[_.-]pwd|secret|(?:api|secret|access|private|auth|account)[_.-]?key";
const SUFFIX = String.raw`(?:_?\d\d?|[_-](?:prod(?:uction)?|stag(?:e|ing)|dev|test|live|local|qa|ci|r[ow]|admin|backup|old|new|base|data|value))?`;
const NAME = `(?:${SURE_NAME}|(?:[_.-]|signing|encryption|master)key|token|pwd|(?<![a-z])(?:auth|pass)|credentials?)${SUFFIX}`;
const ENDS_SURE = new RegExp(`(?:${SURE_NAME})${SUFFIX}$`, "i");
const ENDS_NAME = new RegExp(`${NAME}$`, "i");

const QUOTE = String.raw`\\{0,3}["'\x60]`;
/** In code, what may stand between a name and a string in quotes. */
const BEFORE_STRING = [
  // A default, a type, and a setter.
  String.raw`(?:${QUOTE}[)\]])? (?:\?\?|\|\||(?<=[)\]] )or) `,
  String.raw`(?:: [\w[\]| .<>&]{1,40}| string|\[\d{0,4}\]) = `,
  String.raw`(?<=\b(?:set|with)\w{1,40})\((?=[^\n,)]{1,256}\))`,
  // A pair of a name and a value.
  `${QUOTE},? ?(?:value=|${QUOTE}value${QUOTE}: ?)`,
  // A formatter's line break.
  String.raw`(?:${QUOTE})?(?::| =)(?: \()?\r?\n(?:\d+: )?[ \t]{1,40}(?=["'][^\s"']{1,4096}["'][,;]?[ \t]{0,9}(?:[\r\n]|$))`,
];
const SIGNS = [
  `(?:${BEFORE_STRING.join("|")})(?=[bru]?${QUOTE})`,
  // YAML, with an anchor or a standard tag before the value.
  String.raw`: (?:&(?!mut |dyn |impl )[\w-]{1,40}|!!\w{1,9}) (?!=)`,
  String.raw`(?:${QUOTE})?\]?(?:: ?&?[a-z]{3,9}(?= =))?[ \t]{0,40}(?::=|=>|[:=])[ \t]{0,40}`,
  // Kubernetes: `name: DB_PASSWORD`, then `value:` on the next line.
  String.raw`"?\r?\n(?:\d+: )? {0,40}value: `,
  " is |[ >]",
];
const WORD_START = String.raw`(?:(?<![\w.-])(?<!\\(?=[nr]))|(?<=\\[nr]))`;
const ASSIGNMENT = new RegExp(
  String.raw`${WORD_START}(?=([\w.-]+))\1(?<=${NAME})(${SIGNS.join("|")})`,
  "gi",
);
const BARE = String.raw`(?:[^\s"'\x60\\]|\\(?![nr"]))`;
/** An unquoted word is judged by its start alone, which keeps the scan linear. */
const JUDGED_LENGTH = 120;
const QUOTED = String.raw`[bru]?(${QUOTE})(?<quoted>(?:\\.|[^\\\n]){0,65536}?)\1`;
const VALUE = new RegExp(`${QUOTED}|["']?(?<bare>${BARE}{1,${JUDGED_LENGTH}})`, "dy");
const REST_OF_WORD = /[^\s"'`\\]*/y;
const BLOCK_HEAD = /([|>][-+\d]{0,2})?(?:[ \t]+#.*)?[ \t\r]*(?=\n)/y;
/** Below a name with no `|` or `>`, anything else is more likely code or a nested table. */
const LONE_WORD = /^(?=.*\d)[^\s:,;.(<[{=]+$/;
/** A line's number, or its place from grep. */
const PLACE = /^(?:\S{0,200}?[:-])??\d+[:-]/;

/**
 * Where the syntax alone marks a credential: a URL, an Authorization header, well-known commands
 * and calls.
 */
const CREDENTIALS = [
  /:\\?\/\\?\/[^\s:/"'`\\]{0,128}:(?!\d{1,5}[/?#])([^\s/"'`\\]{1,2048}|[^\s@"'`\\]{1,128})@[\w[$]/dg,
  /authorization[\\"'\]]{0,4} ?[:=,] ?[\\"'`]{0,4}(?:bearer|basic|token|apikey|bot) (?![a-z]+ [a-z])([\w.~+/=-]{6,})/dgi,
  /\bBearer ((?=[a-z.-]{0,40}[A-Z\d])[\w.~+/=-]{20,})/dg,
  /\bcurl\b.{0,200}? (?:-u|--user)[ =]?["']?[^\s:]{0,128}:([^\s"']+)/dg,
  /\b(?:(?:mysql\w{0,5}|mariadb)\b.{0,200}? -p|(?:sshpass|docker login.{0,100}?) -p |redis-cli.{0,100}? -a )["']?([^\s"']+)/dg,
  /(?:IDENTIFIED BY|PASSWORD) '([^'\n]{1,256})'/dg,
  /(?:\bENV |\( ?["'])[A-Z_]{0,40}(?:PASSWORD|SECRET|API_KEY|SECRET_KEY)(?: (?!=)["']?|["'], ?["'])([^\s"']{4,256})/dg,
  /(?:#define|\$\{) ?[A-Z_]{0,40}(?:PASSWORD|SECRET|API_KEY|SECRET_KEY|TOKEN)(?: {1,40}"|:?-)([^\s"'}]{4,256})["}]/dg,
  /\bcookie: (?:[^\n]{0,200}?; )??[\w.-]{0,40}(?:sess|sid|token|auth)\w{0,20}=([^\s;"'`\\]{8,4096})/dgi,
  /https?:\/\/((?=[a-z]{0,40}\d)\w{20,256})@/dg,
];

const REFERENCE =
  /\$\{[\w{]|^\$[{(]|^\{\{|^\$(?:[A-Za-z_]+|[A-Z_\d]+)$|^%(?:\w+%|s$|\()|^#?\{.*\}$|^[A-Z_]+_(?:KEY|TOKEN|SECRET|PASSWORD)$/;
const PLACEHOLDER = /^\W*$|^<[a-z _-]+>?$|^\[?REDACTED|^x+$|\.\.\.$|^your[ _-]|^pass(?:word)?$/i;
const NOT_A_SECRET =
  /^(?:https?:|\.{0,2}\/[a-z]+[/.]|~\/|[~^]?\d+\.\d+\.\d+|(?:0x|#)[\dA-Fa-f]{1,8}$)|\n|-----BEGIN/;
const HARMLESS_KEY =
  /(?:public|cache|storage|idempotency|s3|object|routing|sort|partition|foreign)[_.-]key$/i;
const PROSE = /^[\s,)+]|\s$|[Pp]ass(?:word|phrase)|^\p{Lu}\D*$/u;
const EXPRESSION =
  /^[(!&*[{<=>/:-]|^[A-Za-z_$][\w$]*(?:[([<]|::|->|\??\.[A-Za-z_$#][\w$]*(?:\W|$))/;
const LOOKUP = /^[\w.]+[([].*[)\]"']$|^[\w.]+[([]$|^(?:process\.env|os|self|settings)\./;
const DIGITS_OF_NAMES = /base64|oauth2|sha\d+|utf8|md5|s3|^password[12]$/gi;
const KEYWORD =
  /^(?:null|none|true|false|string|number|boolean|object|unknown|undefined|required|optional|u?int\d+\w*|\w+<.*)$/i;

/**
 * Values that a name or a syntax marks as secret, in env files, YAML, JSON, XML, code, URLs and
 * commands.
 */
export function findAssigned(text: string): Span[] {
  const spans = CREDENTIALS.flatMap((pattern) => [...text.matchAll(pattern)])
    .map((match) => match.indices?.[1] as Span)
    .filter(([start, end]) => !isStandIn(text.slice(start, end)));
  let done = 0;
  for (const { index, 0: head, 1: name = "", 2: sign = "" } of text.matchAll(ASSIGNMENT)) {
    const before = text.slice(Math.max(0, index - 60), index);
    if (index < done) continue;
    // A space gives a value only to a flag, and `>` only to an XML element.
    if (sign === " " && !name.startsWith("--")) continue;
    if (sign === ">" && !before.endsWith("<")) continue;
    BLOCK_HEAD.lastIndex = index + head.length;
    const block = /:(?!=)/.test(sign) && BLOCK_HEAD.exec(text);
    if (block) {
      for (const [start, end] of findBlockLines(text, BLOCK_HEAD.lastIndex)) {
        // The first line decides for the block.
        const continues = done > index;
        const line = text.slice(start, end);
        const hasBlockSign = Boolean(block[1]);
        if (!hasBlockSign && !LONE_WORD.test(line)) break;
        if (!continues && !isSecretLiteral(name, line)) break;
        spans.push([start, end, continues]);
        done = end;
      }
      continue;
    }
    VALUE.lastIndex = index + head.length;
    const { groups, indices } = VALUE.exec(text) ?? {};
    const [start, end] = indices?.groups?.quoted ?? indices?.groups?.bare ?? [0, 0];
    const value =
      groups?.quoted ??
      bareLiteral(before, name, sign, groups?.bare ?? "", text.slice(end, end + 40));
    if (!isSecretLiteral(name, value)) continue;
    // In `ready ? "password" : "text"` the name is itself a value.
    if (/^["'] :/.test(sign) && /\? ["']$/.test(before)) continue;
    done = start + value.length;
    // A long word was judged by its start, but all of it is the secret.
    REST_OF_WORD.lastIndex = done;
    if (groups?.bare && value.length > JUDGED_LENGTH - 10) {
      done += REST_OF_WORD.exec(text)?.[0].length ?? 0;
    }
    spans.push([start, done]);
  }
  return spans;
}

/** Whether `value`, known to be data and not code, is a secret when it stands under `name`. */
export function isSecretLiteral(name: string, value: string): boolean {
  if (/authorization$/i.test(name)) {
    return /^\w+ [\w.~+/=-]{6,}$/.test(value) && !isStandIn(value.replace(/^\w+ /, ""));
  }
  if (!ENDS_NAME.test(name) || value.length < 4 || isStandIn(value) || NOT_A_SECRET.test(value)) {
    return false;
  }
  const letters = (words: string) => words.toLowerCase().replace(/[^\p{L}\d]/gu, "");
  if (letters(name).endsWith(letters(value))) return false;
  if (/^(?:show|hide|forgot|invalid|wrong|missing)[_.-]?(?:password|secret|token)$/i.test(name)) {
    return false;
  }
  // A phrase may be a password; a label or a sentence about one is not.
  if (/\s/.test(value)) return /pass\w{0,12}$/i.test(name) && !PROSE.test(value);
  if (ENDS_SURE.test(name)) return true;
  if (/^[A-Z_]*TOKEN$|(?:[Aa]pi|[Aa]uth)_?[Tt]oken$/.test(name) && value.length >= 12) return true;
  if (HARMLESS_KEY.test(name)) return false;
  return /^(?=.*\d)(?=.*[a-z])[^:]{7}/i.test(value) || /^\d+:\S{20}|^[a-z]{20,}$/.test(value);
}

/**
 * The lines of a YAML block scalar whose header ends at `from`: those indented deeper than its key.
 */
function* findBlockLines(text: string, from: number): Generator<Span> {
  const header = text.slice(text.lastIndexOf("\n", from - 1) + 1, from);
  const unplace = (line: string) => (PLACE.test(header) ? line.replace(PLACE, "") : line);
  // A diff's sign and a list's dash both count as indentation.
  const column = unplace(header).search(/[^\s+-]/);
  for (let at = from + 1; at < text.length; ) {
    const end = text.indexOf("\n", at) + 1 || text.length;
    const line = text.slice(at, end).trimEnd();
    const content = unplace(line).replace(/^(?: ?[+-](?= |$))? */, "");
    if (content && unplace(line).length - content.length <= column) break;
    if (content) yield [at + line.length - content.length, at + line.length];
    at = end;
  }
}

/** The part of an unquoted word that is a literal. Nothing, where the word reads as code. */
function bareLiteral(
  before: string,
  name: string,
  sign: string,
  word: string,
  after: string,
): string {
  if (sign === ">") return /^[^<]*(?=<\/)/.exec(word)?.[0] ?? "";
  if (sign === "=" && /[?&]$/.test(before) && !word.includes("(")) {
    return word.replace(/[&#].*/, "");
  }
  const value = word.replace(
    sign === "=" ? /;(?:\w+=.*|[A-Z][a-z]+)?$|[,:)}\]]{1,9}$/ : /[,;:)}\]]{1,9}$/,
    "",
  );
  if (KEYWORD.test(value) || (sign === ":" && /[:/]$/.test(before))) return "";
  if (sign === " ") {
    // After a flag may come another flag, a placeholder in capitals, or the rest of a sentence.
    const isNoValue = /^-|^[A-Z_]+$/.test(value) || /^[a-z]+ [a-z]/.test(word + after);
    return isNoValue ? "" : value;
  }

  // A flag or an environment variable takes data.
  const isVariable = /^[A-Z\d_]+$/.test(name) && !before.endsWith(".");
  const isSetting =
    name.startsWith("--") || (isVariable && (sign === "=" || sign.includes("value")));
  if (isSetting) return LOOKUP.test(word) ? "" : value;

  // Code tends to go on with a comma, a semicolon or a closing bracket. Configuration does not.
  const standsFree = value === word && !/^\s*(?:\d+:\s+)?[})]/.test(after);
  const ownsLine =
    value === word && /(?:^|\n)(?:\d+: )?[ \t-]*$/.test(before) && /^ *(?:#|\r|\n|$)/.test(after);
  const isYaml = ownsLine && /^: (?:$|[&!])/.test(sign);
  if (EXPRESSION.test(value)) return isYaml && /^[\w.-]*\d[\w.-]*$/.test(value) ? value : "";
  if (!standsFree && sign !== "=" && /^\w*[a-z]{3}[A-Z][a-z]{3}[\w$]*$/.test(value)) return "";

  // Each of these is a sign that the word is data, and not the name of a variable.
  const hasDigit = /\d/.test(value.replace(DIGITS_OF_NAMES, ""));
  if (hasDigit && !/[,;]/.test(value)) return value;
  if (ownsLine && /[^\w$]|^[a-z]{6,}$/.test(value)) return value;
  if (isYaml && isVariable) return value;
  if (isYaml && standsFree && /pass/i.test(name) && value.length >= 10) return value;
  const isShellAssignment = standsFree && sign === "=" && /(?:^|\s)$/.test(before);
  return isShellAssignment && /^[^,;]{6,}$/.test(value) ? value : "";
}

/** Whether a value only says where a secret is, or where one would go. */
function isStandIn(value: string): boolean {
  return REFERENCE.test(value) || PLACEHOLDER.test(value);
}
