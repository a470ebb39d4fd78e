import { isPageNotice } from "./notices.ts";

/**
 * How strongly a line, taken alone, suggests that it stands for code that was left out.
 * - `gap`: it starts with an ellipsis, as in `// ... more ...`, in whatever language.
 * - `bare`: it is only an ellipsis, which is also Python's empty body.
 * - `phrase`: it says so in the usual words.
 * - `hint`: it trails off, or has one of the usual words. Ordinary comments do that too.
 * - `inline`: it is code that ends in a placeholder, as in `function f() { ... }`.
 * - `notice`: it is our own notice that a page was not the whole file.
 */
export type Suspicion = "gap" | "bare" | "phrase" | "hint" | "inline" | "notice";

const MAX_REMARK_CHARS = 300;
const ELLIPSIS = /\.{3,}|[…⋯⋮]+|。{3}|\. \. \./g;
const COMMENT =
  /^(?:\{?\/\*+|\/\/+!?|<!--|<%[#-]+|\{\{?[#!-]+|\(\*|@\*|<#|#+|--+|;+|%+|\*+ |! |::|rem |"""|'''|["'] )(.*)/i;
const BRACKETED = /^[[(<_*]+([^=;{}]*?)[\])>_*]+,?$/;

const CODE_NOUN =
  "(code|file|content|function|method|class|import|implementation|logic|body|line|test|case|" +
  "section|field|rule|style|route|setting|config|definition|module|component|helper|entrie)(e?s)?";
const UNTOUCHED =
  "(unchanged|unmodified|omitted|elided|truncated|snip(ped)?|for brevity|as before|" +
  "(stays?|remains?) (the same|as (it is|they are|is))|no changes?( \\w+)?)";
const PHRASES = new RegExp(
  [
    `\\b(rest|remainder) of (the |this |your )?(\\w+ )?${CODE_NOUN}\\b`,
    `^(keep |all |the |your )*(existing|previous|other|remaining|original|same) (\\w+ )?${CODE_NOUN}( (go(es)? )?here)?\\W*$`,
    `(^\\W*(\\w+ )?|\\b(${CODE_NOUN}|rest|else)\\b.*)\\b${UNTOUCHED}\\W*$`,
    "unverändert|inchangé|sin cambios|inalterad|invariat|ongewijzigd|bez zmian|без изменений",
    "(reste|resto) d\\S+ (c[oó]di?[gec]|fi|arch|arqu)|restliche[rn]? code|остальной код",
    "不变|不變|省略|其余代码|変更なし|생략|기존 코드",
  ].join("|"),
  "i",
);
const HINTS = new RegExp(
  `\\b(rest[eo]?|remaining|existing|same|etc|and so on|igual|gleich|bleibt|${UNTOUCHED})\\b|` +
    "остальн|其余|其他|残り|同じ|나머지|동일",
  "i",
);

/** Whether a line looks like a placeholder. What vanished around it decides whether it is one. */
export function suspect(line: string): Suspicion | undefined {
  if (isPageNotice(line)) return "notice";
  if (line.length > MAX_REMARK_CHARS) return undefined;
  const text = line.trim().replace(ELLIPSIS, "…");
  if (/^…[,;]?$/.test(text)) return "bare";
  const remark = remarkOf(text) ?? proseOf(text);
  if (remark === undefined) return endsInPlaceholder(text) ? "inline" : undefined;
  if (/^[\s([]*…/.test(remark)) return "gap";
  if (PHRASES.test(remark)) return "phrase";
  return remark.includes("…") || HINTS.test(remark) ? "hint" : undefined;
}

/** What a line says, if the whole of it is a comment. */
export function remarkOf(line: string): string | undefined {
  return COMMENT.exec(line.trim())?.[1]?.trim();
}

/**
 * A remark with no comment sign, as in prose or JSON. Spread syntax has no space after its dots.
 */
function proseOf(text: string): string | undefined {
  if (/^"…"(: ?".*")?,?$/.test(text)) return "…";
  const bracketed = BRACKETED.exec(text)?.[1];
  const inner = bracketed ?? text;
  const isSetOff = /^…( [\p{L}\p{N} ,'’()-]+|.*…)$/u.test(inner) && !/…[\w$.]+,/.test(inner);
  if (isSetOff || (inner === "…" && bracketed)) return inner;
  const isPlainWords = /^[\p{L}\p{N} ,.…'’-]+$/u.test(inner);
  const isAside = bracketed !== undefined || inner.includes("…");
  return isPlainWords && isAside && PHRASES.test(inner) ? inner : undefined;
}

function endsInPlaceholder(text: string): boolean {
  if (/(\{ ?… ?\}[;,)]*|: …)$/.test(text)) return true;
  const remark = /(?:\/\*|<!--| \/\/| #| --)(.*?)(?:\*\/.*|-->.*)?$/.exec(text)?.[1]?.trim();
  return remark !== undefined && (remark.startsWith("…") || PHRASES.test(remark));
}
