// Finds definitions by their first line and their indentation, which serves for most languages.

/** A statement with all that is indented under it. It spans the lines `start` to before `end`. */
export interface Item {
  /** What it defines, if it is a definition. */
  name: string | undefined;
  start: number;
  end: number;
}

const MODIFIERS = String.raw`(?:(?:export|default|pub(?:\(\w+\))?|public|private|protected|static|final|abstract|async|unsafe)\s+)*`;
const DEFINITIONS = [
  String.raw`^${MODIFIERS}(?:def|class|function\*?|fn|fun|sub|interface|struct|enum|trait|type)\s+(?:self\.)?([\w$]+)`,
  String.raw`^func\s+((?:\([^)]*\)\s*)?\w+)`,
  String.raw`^${MODIFIERS}(?:const|let|var)\s+([\w$]+)\s*(?::[^=]+)?=`,
  String.raw`^((?:module\.)?exports(?:\.[\w$]+)?)\s*=`,
  // A method, or a function in a language that has no keyword for one.
  String.raw`^(?!(?:if|else|for|while|switch|catch|return|new|await|do|try|with)\b)(?:[\w:<>,.*&[\]]+\s+)*[*&]?([\w$:~]+)\s*\((?!.*(?:=>|\bfunction\b))[^;]*\)[^;=()]*\{$`,
].map((source) => new RegExp(source));
const CLOSER = /^([)\]}{]|end\b)/;
const LONGEST_HEAD = 300;

/** The outermost statements among the lines `from` to before `to`. */
export function outline(lines: string[], from = 0, to = lines.length): Item[] {
  const items: Item[] = [];
  for (let start = from; start < to; start++) {
    if (!lines[start]?.trim()) continue;
    let head = start;
    while (head + 1 < to && isDecorator(lines[head] ?? "")) head++;
    const end = findEnd(lines, head, to);
    items.push({ name: nameOf(lines[head] ?? ""), start, end });
    start = end - 1;
  }
  return items;
}

/** The statements directly inside one. */
export function membersOf(lines: string[], { start, end }: Item): Item[] {
  return outline(lines, headOf(lines, start) + 1, end);
}

/** The line on which a definition itself starts, after its decorators. */
export function headOf(lines: string[], start: number): number {
  let head = start;
  while (isDecorator(lines[head] ?? "")) head++;
  return head;
}

/** The white space that a line starts with. */
export function indentOf(line: string): string {
  return /^[ \t]*/.exec(line)?.[0] ?? "";
}

export function isComment(line: string): boolean {
  return /^\s*(#(?!\[|include)|\/\/|\/\*|\*[ /]|\*$)/.test(line);
}

function isDecorator(line: string): boolean {
  return /^\s*(@\w|#\[)/.test(line);
}

function nameOf(line: string): string | undefined {
  const head = line.trim().slice(0, LONGEST_HEAD);
  return DEFINITIONS.map((pattern) => pattern.exec(head)?.[1]).find(Boolean);
}

function findEnd(lines: string[], head: number, to: number): number {
  const depth = indentOf(lines[head] ?? "").length;
  let end = head + 1;
  let isInString = togglesString(lines[head] ?? "");
  for (let at = head + 1; at < to; at++) {
    const line = lines[at] ?? "";
    const indent = indentOf(line).length;
    const belongs = isInString || indent > depth || (indent === depth && CLOSER.test(line.trim()));
    if (line.trim() && belongs) end = at + 1;
    // A blank line or a comment at the margin belongs only if more of the body follows it.
    else if (line.trim() && !isComment(line)) break;
    if (togglesString(line)) isInString = !isInString;
  }
  return end;
}

/** Whether a line opens or closes a string of several lines, whose indentation means nothing. */
function togglesString(line: string): boolean {
  const code = line.replace(/"""|'''|"[^"]*"|'[^']*'/g, (text) =>
    /^("""|''')$/.test(text) ? "`" : "",
  );
  return !isComment(line) && code.split("`").length % 2 === 0;
}
