import { estimateTokens } from "./tokens.ts";

/**
 * A line of a file, with its true number. In a folded log, `note` says which other lines it stands
 * for.
 */
export interface Row {
  name: string;
  number: number;
  text: string;
  note?: string;
  /** How many lines of its own shape that is, itself included. */
  standsFor?: number | undefined;
}

/**
 * A row as the model sees it, under its file's header where it does not follow a row of that file.
 */
export function renderRow({ name, number, text, note }: Row, previous?: Row): string {
  const header = name === previous?.name ? "" : `==> ${name} <==\n`;
  const footer = note ? `\n[${note}]` : "";
  return `${header}${number}: ${text}${footer}`;
}

/** What `renderRow` costs, with its line break. */
export function rowTokens(row: Row, previous?: Row): number {
  return estimateTokens(renderRow(row, previous)) + 1;
}
