// Ways to compare two pieces of code that a model has retyped.

const DOCSTRING = /^[ \t]*[ru]?("""|''')[\s\S]*?\1/gm;
const COMMENT = /^\s*(#|\/\/|\/\*|\*[ /]|\*$)/;
/** A Rust attribute, a C directive, or a private member of a JavaScript class. */
const CODE_AFTER_HASH = /^\s*#(\[|(include|define|ifn?def|endif|pragma)\b|\w+([( ].*)?[{;]$)/;

/** Whether the whole of a line is a comment. */
export function isComment(line: string): boolean {
  return COMMENT.test(line) && !CODE_AFTER_HASH.test(line);
}

/** Whether a line starts a Python docstring. */
export function opensDocstring(line: string): boolean {
  return /^\s*[ru]?("""|''')/.test(line);
}

/** The lines that are not blank, without their indentation. */
export function filledLines(text: string): string[] {
  return text.split("\n").flatMap((line) => line.trim() || []);
}

/** A text without its comments, docstrings and blank lines. The indentation stays. */
export function withoutRemarks(text: string): string {
  const lines = text.replace(DOCSTRING, "").split("\n");
  const code = lines.filter((line) => !isComment(line));
  return code.flatMap((line) => line.replace(/ (#|\/\/).*/s, "").trimEnd() || []).join("\n");
}

/** The lines that do something, without their indentation. */
export function codeLines(text: string): string[] {
  return filledLines(withoutRemarks(text));
}

/** Whether `part` is a run of whole lines in `lines`. */
export function holdsLines(lines: string[], part: string[]): boolean {
  return `\n${lines.join("\n")}\n`.includes(`\n${part.join("\n")}\n`);
}
