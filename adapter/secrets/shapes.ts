/** Where a secret lies. `continues` marks a further line of one that is already counted. */
export type Span = [start: number, end: number, continues?: boolean];

// The preset's other rules obey comments in the text, excuse passwords by their wording, or report
// the wrong range.
const UNUSED_RULES = /-(filter-comments|basicauth|database-connection-string|privatekey|aws|gcp)$/;

// Shapes that the preset lacks, or knows at one length only.
const MORE_TOKENS = [
  /(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{35}|(?:ya29\.|GOCSPX-|glpat-|pypi-AgE|hvs\.)[\w-]{20,}|SG\.[\w-]{22}\.[\w-]{43}/,
  /(?:[sr]k_(?:live|test)|whsec|hf|gsk|gh[pousr]|do[opr]_v1)_[A-Za-z0-9]{24,}|AGE-SECRET-KEY-1[A-Z0-9]{58}/,
  /sk-(?:ant|proj|svcacct|or)-[\w-]{20,}|(?:sk|xai|pplx)-[A-Za-z0-9]{20,}|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}/,
];

const BASE64_RUN = /(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{40}[A-Za-z0-9+/]*=*/g;
const ARMOUR = /-----(BEGIN|END) ([A-Z0-9 ]{1,40})-----/g;
/**
 * What may stand before a key's line: a line number or a place from grep, a diff or comment sign, a
 * quote.
 */
const MARGIN = String.raw`(?:\S{0,200}\d[:-])?[ \t]{0,80}(?:[-+#*>] ?)?["']?`;
const ENDS_IN_MARGIN = new RegExp(`(?:^|\n)${MARGIN}$`);
const SHORT_LINE = String.raw`([A-Za-z0-9+/=]{2,69})[ \t\r"'+,;]{0,9}(?=\n|$|-----END)`;
const NEXT_SHORT_LINE = new RegExp(String.raw`(?:[\s"'+,]{0,9}\n${MARGIN}| )${SHORT_LINE}`, "dy");
const LAST_SHORT_LINE = new RegExp(
  String.raw`(?:^|\n)${MARGIN}${SHORT_LINE}\s{0,9}${MARGIN}$`,
  "d",
);
/**
 * Behind a log's prefix, whatever that is, the short line is the last word above the closing
 * armour.
 */
const LAST_LOGGED_LINE = /[ \t]([A-Za-z0-9+/=]{2,69})\r?\n.+[ \t]$/d;
const REACH = 300;

/**
 * Loads secretlint's rules, and calls them directly: its engine adds comment filters and a profiler
 * that only grows.
 */
export async function loadTokenFinder(): Promise<(text: string) => Span[]> {
  const { rules } = await import("@secretlint/secretlint-rule-preset-recommend");
  let spans: Span[] = [];
  const context = {
    createTranslator: () => () => "",
    report: ({ range }: { range: Span }) => spans.push(range),
  };
  const scanners = rules
    .filter(({ meta }) => !UNUSED_RULES.test(meta.id))
    .map((rule) => rule.create(context as never, {}));
  const more = new RegExp(
    `(?<![A-Za-z0-9_-])(?:${MORE_TOKENS.map(({ source }) => source).join("|")})`,
    "g",
  );
  return (content) => {
    spans = [...content.matchAll(more)].map(({ index, 0: token }) => [index, index + token.length]);
    for (const scanner of scanners) scanner.file?.({ content } as never);
    return spans;
  };
}

/**
 * The body of each private key, line by line. A page of a file may hold either armour line, or
 * neither.
 */
export function findPrivateKeys(text: string): Span[] {
  const blocks: Span[][] = [];
  for (const { index, 0: run } of text.matchAll(BASE64_RUN)) {
    if (/^[\da-f]+$|ABCDEFGHIJ/i.test(run)) continue; // A hash, or the alphabet.
    const block = blocks.at(-1);
    const gap = text.slice(block?.at(-1)?.[1], index);
    if (block && gap.length < REACH && !gap.includes("-----")) {
      block.push([index, index + run.length, true]);
    } else {
      blocks.push([[index, index + run.length]]);
    }
  }
  const spans = blocks.flatMap((block) => keyLines(text, block));
  // A key's last line may be too short to be found as a run, so it is looked for above the closing
  // armour.
  for (const { index, 1: edge, 2: label } of text.matchAll(ARMOUR)) {
    if (edge !== "END" || !label?.includes("PRIVATE KEY")) continue;
    const from = Math.max(0, index - REACH);
    const before = text.slice(from, index);
    const follows = before.search(BASE64_RUN) >= 0;
    let match = LAST_SHORT_LINE.exec(before);
    if (!match && follows) match = LAST_LOGGED_LINE.exec(before);
    const last = match?.indices?.[1];
    if (last) spans.push([from + last[0], from + last[1], follows]);
  }
  return spans;
}

/**
 * Those lines of a block of base64 that belong to a private key, with the short line that may end
 * it.
 */
function keyLines(text: string, block: Span[]): Span[] {
  const label = findLabel(text, block);
  if (label && !label.includes("PRIVATE KEY")) return [];
  const lines = label ? block : block.filter((span) => isBareKeyLine(text, span));
  if (lines.length === 0) return [];
  NEXT_SHORT_LINE.lastIndex = lines.at(-1)?.[1] ?? 0;
  const last = NEXT_SHORT_LINE.exec(text)?.indices?.[1];
  return last ? [...lines, [last[0], last[1], true]] : lines;
}

/** What the armour lines around a block call it. Empty where neither is within reach. */
function findLabel(text: string, block: Span[]): string {
  const start = block[0]?.[0] ?? 0;
  const end = block.at(-1)?.[1] ?? 0;
  const opening = [...textBefore(text, start).matchAll(ARMOUR)].at(-1);
  const [closing] = text.slice(end, end + REACH).matchAll(ARMOUR);
  const openingLabel = opening?.[1] === "BEGIN" ? opening[2] : "";
  const closingLabel = closing?.[1] === "END" ? closing[2] : "";
  return `${openingLabel}${closingLabel}`;
}

/**
 * With no armour in sight, a key shows only in the width of its lines: 64 for PEM, 70 for OpenSSH.
 */
function isBareKeyLine(text: string, [start, end]: Span): boolean {
  // A diff's `+` is a base64 character too, and makes the width odd.
  const hasDiffSign = text[start] === "+" && (end - start) % 2 === 1;
  const width = end - start - (hasDiffSign ? 1 : 0);
  if (width !== 64 && width !== 70) return false;
  const before = textBefore(text, start);
  if (!ENDS_IN_MARGIN.test(before)) return false;
  // After a quote, or a name such as `sha512-`, the run is a value and no line of a key.
  const withoutLineNumber = before.replace(/[:-]\d+[:-]$/, "");
  return !/\w[-:]$|["']$/.test(withoutLineNumber);
}

function textBefore(text: string, at: number): string {
  return text.slice(Math.max(0, at - REACH), at);
}
