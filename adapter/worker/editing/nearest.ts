import { countEach, hasText, wordsOf } from "./lines.ts";

const MAX_LINES = 16;
const MAX_LINE_CHARS = 200;

/** The lines of `text` that most resemble an `oldText` that is not there. Empty if none does. */
export function findNearestLines(text: string, oldText: string): string {
  const lines = text.split("\n");
  const wanted = oldText.trim().split("\n").slice(0, MAX_LINES);
  const wantedWords = wanted.map((line) => new Set(wordsOf(line)));
  const vocabulary = new Set(wanted.flatMap(wordsOf));
  const shared = lines.map((line) => [...new Set(wordsOf(line))].filter((w) => vocabulary.has(w)));
  const frequency = countEach(shared.flat());
  // Each shared word votes for the place where oldText would start. A rare word counts for more.
  const votes = new Float64Array(lines.length);
  for (const [at, words] of shared.entries()) {
    for (const [offset, expected] of wantedWords.entries()) {
      if (offset > at) break;
      const hits = words.filter((word) => expected.has(word));
      const weight = hits.reduce((sum, word) => sum + 1 / (frequency.get(word) ?? 1), 0);
      votes[at - offset] = (votes[at - offset] ?? 0) + weight;
    }
  }
  const best = votes.reduce((most, vote) => Math.max(most, vote), 0);
  if (best === 0) return "";
  const start = votes.indexOf(best);
  const shown = lines.slice(Math.max(0, start - 1), start + wanted.length + 1);
  return shown
    .slice(shown.findIndex(hasText), shown.findLastIndex(hasText) + 1)
    .map((line) => line.slice(0, MAX_LINE_CHARS))
    .join("\n");
}
