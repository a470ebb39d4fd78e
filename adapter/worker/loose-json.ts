/** A string in either quotes, closed or not, a bare word, or a comma that nothing follows. */
const TOKEN =
  /"(?:[^"\\]|\\.)*(")?|'(?:[^'\\]|\\.)*(')?|\b[A-Za-z_]\w*(?=\s*:)|\b(?:True|False|None)\b|,(?=\s*[}\]])/gs;
const ESCAPE_OR_BREAK = /\\u[\da-fA-F]{4}|\\.|["\n\r\t]/gs;
const JSON_ESCAPE = /^\\(["\\/bfnrt]|u.{4})$/;
const PYTHON_WORDS: Record<string, string> = { True: "true", False: "false", None: "null" };

/**
 * Parses JSON as models write it: with a stray comma, bare keys, single quotes, raw line breaks or
 * a lone backslash. It closes nothing, so JSON that was cut short gives `undefined`.
 */
export function parseLooseJson(text: string): unknown {
  return parseJson(text) ?? parseJson(text.replace(TOKEN, repairToken));
}

/** Parses strict JSON, and gives `undefined` for any other text. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // Text that is not JSON is one of the answers.
    return undefined;
  }
}

function repairToken(token: string, closingDouble?: string, closingSingle?: string): string {
  if (token === ",") return "";
  const [quote] = token;
  if (quote !== '"' && quote !== "'") {
    return Object.hasOwn(PYTHON_WORDS, token) ? `${PYTHON_WORDS[token]}` : `"${token}"`;
  }
  // What stands in a string that was cut short must not be read as JSON of its own.
  if (!closingDouble && !closingSingle) return token;
  const inside = token.slice(1, -1).replace(ESCAPE_OR_BREAK, (piece) => {
    if (JSON_ESCAPE.test(piece)) return piece;
    if (piece === "\\'") return "'";
    // A raw line break, or a backslash that the code itself needs, as in the regex `\d`.
    return JSON.stringify(piece).slice(1, -1);
  });
  return `"${inside}"`;
}
