// The notices that `read` puts in a page. They are worded here, beside the patterns that know them
// again when a model writes a page back.

const PAGE_NOTICE = /^\s*\[(Cut\. Continue with read \{|Lines \d+-\d+ of ).*\]\s*$/;
const LINE_NOTICE = /\[\d+ more characters on this line: grep shows/;

/** Ends a page of numbered lines or of folder entries. `next` is the path of the page after it. */
export function cutNotice(next: string): string {
  return `[Cut. Continue with read ${JSON.stringify({ path: next })}]`;
}

/** Ends a page of plain lines that is not the whole file. The last page has no `next`. */
export function rangeNotice(path: string, from: number, to: number, next?: string): string {
  const onward = next ? `Continue with read ${JSON.stringify({ path: next })}` : "It ends here.";
  return `[Lines ${from}-${to} of ${path}. ${onward}]`;
}

/** Ends a line that was too long for its page. */
export function longLineNotice(restChars: number): string {
  return ` [${restChars} more characters on this line: grep shows the text around a match.]`;
}

/** Whether a line is the notice at the end of a page. */
export function isPageNotice(line: string): boolean {
  return PAGE_NOTICE.test(line);
}

/** Whether a text holds a line that `read` cut short, and that `original` does not hold. */
export function holdsCutLine(text: string, original: string): boolean {
  return LINE_NOTICE.test(text) && !LINE_NOTICE.test(original);
}

/** Drops the page notices in a text, except those that are really lines of `original`. */
export function withoutPageNotices(text: string, original: string): string {
  const lines = text.split("\n");
  return lines.filter((line) => !isPageNotice(line) || original.includes(line)).join("\n");
}
