import {
  formatCount,
  formatExcerpt,
  formatPercent,
  formatUsd,
  type Split,
  type Sum,
  toPlainText,
  type UsageReport,
} from "../adapter/index.ts";

/** Colours a piece of a bar. */
export type Paint = (side: "local" | "frontier" | "remote", text: string) => string;

const BAR = 40;
const MOST_ROWS = 8;
const GLYPHS = { local: "█", remote: "▒", frontier: "░" };

/** `frontier usage` as text, within 80 columns. */
export function describeUsage(report: UsageReport, paint: Paint = (_, text) => text): string {
  const { budget, week, days, sessions, models, refusals } = report;
  const busiest = Math.max(1, ...days.map(tokensIn));
  const aim = formatRatio(1 - budget.maxShare, budget.maxShare);
  const sections = [
    [
      "Today",
      ...describeSplit(report, budget.maxShare, paint),
      `  budget    ${formatUsd(budget.spentUsd)} spent, ${formatUsd(budget.leftUsd)} of ${formatUsd(budget.usdPerDay)} left`,
    ],
    ["Last 7 days", ...describeSplit(week, budget.maxShare, paint)],
    [
      "By day",
      ...days.map(
        (day) =>
          `  ${day.day.slice(5)}  ${drawBar(day, (BAR * tokensIn(day)) / busiest, paint)} ${formatCount(tokensIn(day)).padStart(11)}  ${formatUsd(day.frontier.costUsd + day.remote.costUsd)}`,
      ),
    ],
    ["By session", ...sessions.slice(0, MOST_ROWS).map(describeSession)],
    [
      "By model",
      ...models
        .slice(0, MOST_ROWS)
        .map(
          (row) =>
            `  ${label(row.model, 28)} ${row.side.padEnd(8)} ${describeSum(row, row.side === "local")}`,
        ),
    ],
    [
      "Refusals",
      ...Object.entries(refusals).map(([code, count]) => `  ${label(code, 28)} ${count}`),
    ],
  ];
  const shown = tokensIn(week) > 0 ? sections : [sections[0] ?? [], sections[5] ?? []];
  const key = `${paint("local", GLYPHS.local)} local  ${paint("remote", GLYPHS.remote)} remote backend  ${paint("frontier", GLYPHS.frontier)} frontier  ^ ${aim}  ~ partly estimated`;
  return [
    ...shown.filter((section) => section.length > 1).map((section) => section.join("\n")),
    ...(tokensIn(week) > 0 ? [key] : []),
  ].join("\n\n");
}

/** Percent local to percent frontier, as `90:10`. A remote backend stands apart, and no real share is shown as 0. */
export function formatRatio(local: number, frontier: number, remote = 0): string {
  const all = local + frontier + remote;
  if (all === 0) return "";
  const percent = (tokens: number) =>
    tokens > 0 ? Math.max(1, Math.round((100 * tokens) / all)) : 0;
  const [up, apart] = [percent(frontier), percent(remote)];
  return `${Math.max(0, 100 - up - apart)}:${up}${apart > 0 ? `, ${apart}% remote` : ""}`;
}

function ratioOf({ local, frontier, remote }: Split): string {
  return formatRatio(local.tokens, frontier.tokens, remote.tokens);
}

function describeSplit(split: Split, maxShare: number, paint: Paint): string[] {
  if (tokensIn(split) === 0) return ["  No requests."];
  const sides = (["local", "frontier", "remote"] as const).filter(
    (side) => side !== "remote" || split.remote.tokens > 0,
  );
  const share = split.hostSeen
    ? ratioOf(split)
    : `${formatPercent(split.frontierShare)} frontier, host's turns unseen`;
  return [
    `  ${drawBar(split, BAR, paint)} ${share}`,
    `  ${"^".padStart(Math.max(1, Math.round(BAR * (1 - maxShare))))} ${formatRatio(1 - maxShare, maxShare)}`,
    ...sides.map((side) => `  ${side.padEnd(9)} ${describeSum(split[side], side === "local")}`),
  ];
}

function describeSession(row: UsageReport["sessions"][number]): string {
  const work = row.hostSeen
    ? ratioOf(row)
    : `workers read ${formatCount(row.readTokens)}, returned ~${formatCount(row.returnedTokens)}`;
  return `  ${label(row.session, 14)} ${formatCount(tokensIn(row)).padStart(11)}  ${formatUsd(row.frontier.costUsd + row.remote.costUsd).padEnd(8)} ${work}`;
}

function describeSum(
  { tokens, costUsd, unpricedTokens, estimatedTokens }: Sum,
  local: boolean,
): string {
  const cost =
    unpricedTokens === 0
      ? formatUsd(costUsd)
      : unpricedTokens === tokens
        ? formatUsd(null)
        : `${formatUsd(costUsd)} and ${formatCount(unpricedTokens)} with no price`;
  return `${estimatedTokens > 0 ? "~" : ""}${formatCount(tokens)} tokens${local ? "" : `, ${cost}`}`;
}

function drawBar(split: Split, width: number, paint: Paint): string {
  const cells = (tokens: number) => Math.ceil((width * tokens) / (tokensIn(split) || 1));
  const frontier = cells(split.frontier.tokens);
  const remote = Math.min(cells(split.remote.tokens), Math.ceil(width) - frontier);
  const widths = { local: Math.ceil(width) - frontier - remote, remote, frontier };
  const drawn = (["local", "remote", "frontier"] as const).map((side) =>
    paint(side, GLYPHS[side].repeat(widths[side])),
  );
  return drawn.join("") + " ".repeat(BAR - Math.ceil(width));
}

function tokensIn({ local, frontier, remote }: Split): number {
  return local.tokens + frontier.tokens + remote.tokens;
}

function label(name: string, width: number): string {
  return formatExcerpt(toPlainText(name), width).padEnd(width);
}
