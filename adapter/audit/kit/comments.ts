const raw = String.raw;
const quoted = (mark: string) => raw`${mark}(?:\\[^]|[^\\\n${mark}])*${mark}`;
const tripleQuoted = (mark: string) => raw`${mark}{3}(?:\\[^]|(?!${mark}{3})[^])*(?:${mark}{3})?`;
const nestedBlock = (depth: number): string =>
  raw`/\*(?:${depth ? `${nestedBlock(depth - 1)}|` : ""}(?!\*/)[^])*(?:\*/)?`;
const STRINGS = `${quoted('"')}|${quoted("'")}`;
const SLASH_COMMENT = raw`//[^\n]*|/\*[^]*?(?:\*/|$)`;
const REGEX = raw`/(?<=(?:^|[\n(,=:[!&|?;{>]|\breturn) {0,40}/)(?:\\.|\[(?:\\.|[^\]\\\n]){0,200}\]|[^/[\\\n]){1,400}/`;

/** For each language, a comment (the first group) or a token inside which no comment starts. */
const TOKENS = {
  script: raw`(${SLASH_COMMENT}|^#!.*)|${STRINGS}|${REGEX}|[\x60{}]`,
  go: raw`(${SLASH_COMMENT})|${STRINGS}|\x60[^\x60]*\x60`,
  rust: raw`(//[^\n]*|${nestedBlock(8)})|\br(#{0,9})"[^]*?(?:"\2|$)|"(?:\\[^]|[^\\"])*"?|'\\?.'`,
  python: raw`(#[^\n]*|${tripleQuoted('"')}|${tripleQuoted("'")})|${STRINGS}`,
  shell: raw`((?<![^\s;])#[^\n]*)|(?<!\w)(?:${STRINGS})`,
};
const TEMPLATE_TEXT = /(?:\\.|\$(?!\{)|[^\\$`])*(`|\$\{)?/sy;

export type Language = keyof typeof TOKENS;

/** Source text without its comments and docstrings. Every line keeps its number. */
export function stripComments(text: string, language: Language): string {
  const tokens = new RegExp(raw`${TOKENS[language]}|\\.`, "g");
  // For each open brace of a script, whether closing it returns to a template literal.
  const braces: boolean[] = [];
  let code = "";
  let copied = 0;
  for (let match = tokens.exec(text); match; match = tokens.exec(text)) {
    const [token, comment] = match;
    if (comment) {
      code += text.slice(copied, match.index) + comment.replace(/[^\n]+/g, " ");
      copied = tokens.lastIndex;
    } else if (token === "{") {
      braces.push(false);
    } else if (token === "`" || token === "}") {
      const entersTemplate = token === "`" ? true : braces.pop();
      if (!entersTemplate) continue;
      TEMPLATE_TEXT.lastIndex = tokens.lastIndex;
      if (TEMPLATE_TEXT.exec(text)?.[1] === "${") braces.push(true);
      tokens.lastIndex = TEMPLATE_TEXT.lastIndex;
    }
  }
  return code + text.slice(copied);
}
