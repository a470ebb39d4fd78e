import { type Row, rowTokens } from "./rows.ts";
import { fittingLength } from "./tokens.ts";

/** A row, or some of a long one, with its place among all rows. */
export type Piece = Row & { index: number };

/** Takes from the top of `stack` as many rows as fit in `room`, ending at the best boundary in the last third. */
export function cutPart(stack: Piece[], room: number): { rows: Piece[]; tokens: number } {
  let [count, tokens] = [0, 0];
  let best = { count, tokens, rank: 0 };
  for (
    let row = stack.at(-1), before: Piece | undefined;
    row;
    before = row, row = stack.at(-1 - count)
  ) {
    tokens += rowTokens(row, before);
    if (tokens > room) break;
    const next = stack.at(-1 - ++count);
    const rank = next && tokens * 3 < room * 2 ? 0 : rankBoundary(row, next);
    if (rank >= best.rank) best = { count, tokens, rank };
  }
  if (best.count) return { rows: stack.splice(-best.count).reverse(), tokens: best.tokens };
  // One line is larger than a part. Its pieces all carry its number, and they meet at a space where there is one.
  const { note, ...row } = stack.pop() as Piece;
  const fitting = row.text.slice(
    0,
    fittingLength(row.text, room - rowTokens({ ...row, text: "" }) - 2),
  );
  const length = Math.max(fitting.search(/[\s,;][^\s,;]{0,80}$/) + 1 || fitting.length, 2);
  const piece = { ...row, text: row.text.slice(0, length) };
  if (length < row.text.length)
    stack.push({ ...row, text: row.text.slice(length), ...(note && { note }) });
  return { rows: [piece], tokens: rowTokens(piece) };
}

/** The end of a file beats a gap or a paragraph, which beats the end of an indented block or a stack trace. */
function rankBoundary(row: Row, next: Row | undefined): number {
  if (next?.name !== row.name) return 4;
  const startsBlock = /^[^\s})\]]/.test(next.text);
  if (next.number > row.number + 1 || (startsBlock && !row.text.trim())) return 3;
  return startsBlock || !row.text.trim() ? 2 : 1;
}
