import type { Edit } from "../editing/change.ts";
import { hasText } from "../editing/lines.ts";
import type { Statement } from "./outline.ts";

/** The lines of a file from `start` to before `end` are to become `lines`. */
export interface Splice {
  start: number;
  end: number;
  lines: string[];
}

/** The lines `from` to before `to`, which occur once in their file, and the splices among them. */
interface Stretch {
  from: number;
  to: number;
  splices: Splice[];
}

/** Puts lines in the place of a statement. */
export function replacing({ start, lines: old }: Statement, lines: string[]): Splice {
  return { start, end: start + old.length, lines };
}

/** Puts lines before line `at`. */
export function inserting(at: number, lines: string[]): Splice {
  return { start: at, end: at, lines };
}

/** The edits that make these splices, each with enough lines around it to be found only once. */
export function toEdits(splices: Splice[], file: string): Edit[] {
  const fileLines = file.split("\n");
  const stretches: Stretch[] = [];
  for (const splice of splices.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    let stretch = stretchAround(splice, fileLines, file);
    for (let last = stretches.at(-1); last && last.to > stretch.from; last = stretches.at(-1)) {
      stretches.pop();
      const [from, to] = [Math.min(last.from, stretch.from), Math.max(last.to, stretch.to)];
      stretch = { from, to, splices: [...last.splices, ...stretch.splices] };
    }
    stretches.push(stretch);
  }
  return stretches.map(({ from, to, splices }) => {
    const pieces = splices.flatMap(({ start, lines }, at) => {
      const kept = fileLines.slice(splices[at - 1]?.end ?? from, start);
      return [...kept, ...lines];
    });
    const newLines = [...pieces, ...fileLines.slice(splices.at(-1)?.end, to)];
    return { oldText: fileLines.slice(from, to).join("\n"), newText: newLines.join("\n") };
  });
}

function stretchAround(splice: Splice, fileLines: string[], file: string): Stretch {
  for (let reach = 0; ; reach = 2 * reach + 1) {
    const from = Math.max(0, splice.start - reach);
    const to = Math.min(fileLines.length, splice.end + reach);
    const text = fileLines.slice(from, to).join("\n");
    const isUnique = hasText(text) && !file.includes(text, file.indexOf(text) + 1);
    if (isUnique || reach > fileLines.length) return { from, to, splices: [splice] };
  }
}
