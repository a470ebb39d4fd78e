import { findAssigned, isSecretLiteral } from "./assignments.ts";
import { findPrivateKeys, loadTokenFinder, type Span } from "./shapes.ts";

export const REDACTION_MARKER = "[REDACTED]";

const SECRET_VARIABLE =
  /(PASSWORD|PASSWD|PASSPHRASE|SECRET|APIKEY|CREDENTIAL)|TOKEN(_|$)|(^|_)(KEYS?|PASS|PAT|AUTH|AUTHORIZATION|COOKIE|DSN)(_|$)|_PWD$/i;
const ABOUT_A_SECRET =
  /_(FILE|PATH|DIR|SOCK|NAME|TYPE|MODE|METHOD|LIMIT|TTL|ENABLED|PROVIDER|HOST|DOMAIN)$|AUTH_UR[IL]$|^GIT_CONFIG_KEY_/i;
// biome-ignore lint/suspicious/noControlCharactersInRegex: a colour code starts with one
const COLOUR = /(?:\x1b|\\u001b)\[[\d;:]*[mK]/g;
const JSON_SCALAR = /("[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.e+-]*)(\s*:)?|[{}\]]|true|false|null/gi;

/**
 * Replaces each secret with the marker, and counts them. Every other byte stays, but for colour
 * codes beside a secret. Lines keep their numbers, and the JSON text of an object or array stays
 * valid JSON.
 */
export async function redact(
  text: string,
  knownSecrets: string[] = [],
): Promise<{ text: string; count: number }> {
  const findTokens = await loadTokenFinder();
  const known = spellings(knownSecrets);
  let count = 0;
  const scrub = (coloured: string, name?: string) => {
    const plain = coloured.replace(COLOUR, "");
    // The view reads escapes as what they stand for, and keeps every offset.
    const view = plain
      .replace(/\\{1,4}[nr]/g, (escaped) => "\n".padStart(escaped.length))
      .replaceAll("\\t", "  ")
      .replaceAll("\\/", "//");
    const spans = [
      findTokens(view),
      findPrivateKeys(view),
      findAssigned(plain),
      findKnown(plain, known),
    ].flat();
    if (name && isSecretLiteral(name, plain)) spans.push([0, plain.length]);
    if (spans.length === 0) return coloured;
    let result = "";
    let done = 0;
    for (const [start, end, continues] of spans.sort((a, b) => a[0] - b[0])) {
      if (start >= done) {
        result += plain.slice(done, start) + REDACTION_MARKER;
        if (!continues) count++;
      }
      done = Math.max(done, end);
    }
    return result + plain.slice(done);
  };
  return { text: isJson(text) ? scrubJson(text, scrub) : scrub(text), count };
}

/** Whether an environment variable's name marks its value as a secret. */
export function isSecretVariable(name: string): boolean {
  return SECRET_VARIABLE.test(name) && !ABOUT_A_SECRET.test(name);
}

/** Each line of each secret, as it is and as JSON or a URL would write it. */
function spellings(knownSecrets: string[]): string[] {
  const variables = Object.entries(process.env).flatMap(([name, value]) =>
    value && isSecretVariable(name) ? [value] : [],
  );
  const lines = [...knownSecrets, ...variables].flatMap((secret) =>
    secret.split("\n").map((line) => line.trim()),
  );
  // A stand-in key such as "ollama" or "1234" is also ordinary text.
  const telling = lines.filter((line) => {
    const isWordOrNumber = /^([a-z]+|\d+)$/i.test(line);
    return line.length >= (isWordOrNumber ? 8 : 6);
  });
  const encode = (line: string) => [
    JSON.stringify(line).slice(1, -1),
    encodeURIComponent(Buffer.from(line).toString()),
  ];
  return [...new Set([...telling, ...telling.flatMap(encode)])];
}

function findKnown(text: string, secrets: string[]): Span[] {
  const spans: Span[] = [];
  for (const secret of secrets) {
    for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + secret.length)) {
      spans.push([at, at + secret.length]);
    }
  }
  return spans;
}

function isJson(text: string): boolean {
  try {
    return /^\s*[{[]/.test(text) && Boolean(JSON.parse(text));
  } catch {
    // Not being JSON is one of the answers.
    return false;
  }
}

/** Scrubs each scalar as its reader would see it, with the key that it stands under. */
function scrubJson(json: string, scrub: (plain: string, name?: string) => string): string {
  let name: string | undefined;
  return json.replace(JSON_SCALAR, (token, scalar?: string, colon?: string) => {
    const plain: string = scalar?.startsWith('"') ? JSON.parse(scalar) : (scalar ?? "");
    const clean = plain && scrub(plain, colon ? undefined : name);
    // A scalar before a colon is a key, and names the value that comes next.
    name = colon ? plain : undefined;
    return clean === plain ? token : JSON.stringify(clean) + (colon ?? "");
  });
}
