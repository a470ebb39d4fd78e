// Finds definitions by their first line and their indentation, which serves for most languages.
import { closesBlock, hasText, indentOf } from "../editing/lines.ts";
import { isComment } from "./code.ts";

/** A line of code with all that is indented under it. */
export interface Statement {
  /** What it defines, if it is a definition. A Go method's name is `Type.Method`. */
  name: string | undefined;
  /** Its own lines, from the first decorator on. */
  lines: string[];
  /** Where those start in the whole text. */
  start: number;
  /** The comment lines directly above it. */
  comments: string[];
  /** Its first line after the decorators, without indentation. */
  head: string;
  /** Where the head is in `lines`, and where the body starts. */
  headAt: number;
  bodyAt: number;
}

const MODIFIERS = String.raw`(?:(?:export|default|declare|pub(?:\(\w+\))?|public|private|protected|static|final|abstract|async|unsafe|const)\s+)*`;
const DEFINITIONS = [
  String.raw`^${MODIFIERS}(?:def|class|function(?: ?\*)?|fn|fun|sub|interface|struct|enum|trait|type|mod)\s+(?:self\.)?([\w$]+)`,
  String.raw`^func\s+(?:\((?:\w+ )?\*?(\w+)[^)]*\)\s*)?(\w+)`,
  String.raw`^(?:unsafe )?(impl\b[^{]*[^{\s])`,
  String.raw`^${MODIFIERS}(?:const|let|var)\s+([\w$]+)\s*(?::[^=]+)?=`,
  String.raw`^((?:module\.)?exports(?:\.[\w$]+)?|[A-Z][A-Z\d_]+)\s*(?::[^=]+)?=(?!=)`,
  // A method, or a function in a language that has no keyword for one.
  String.raw`^(?!(?:if|else|for|while|switch|match|catch|return|new|await|do|try|with)\b)(?:[\w:<>,.?*&[\]]+ )*[*&]?([\w$#:~]+)(?:<[^(]*>)? ?\((?!.*\bfunction\b)[^;]*\)[^;=()]*\{$`,
].map((source) => new RegExp(source));
const CONTAINER = new RegExp(`^${MODIFIERS}(class|interface|trait|impl|mod)\\b`);
const VARIABLE = /^(const|let|var)\b|^[A-Z][A-Z\d_]+\s*[:=]/;
const CONTINUES_HEAD = /^(\{$|(extends|implements|throws|where)\b)/;
const LONGEST_HEAD = 300;

/** The outermost statements among some lines, the first of which is line `offset` of its text. */
export function outline(lines: string[], offset = 0): Statement[] {
  const statements: Statement[] = [];
  let comments: string[] = [];
  let isInComment = false;
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] ?? "";
    if (isInComment || isComment(line)) {
      comments.push(line);
      isInComment = (isInComment || line.trimStart().startsWith("/*")) && !line.includes("*/");
      continue;
    }
    if (hasText(line)) {
      const statement = readStatement(lines, at);
      statements.push({ ...statement, comments, start: offset + at });
      at += statement.lines.length - 1;
    }
    comments = [];
  }
  return statements;
}

/** The statements directly inside one. */
export function membersOf({ lines, start, bodyAt }: Statement): Statement[] {
  const last = lines.at(-1) ?? "";
  const isClosed = closesBlock(last) && indentOf(last) === indentOf(lines[0] ?? "");
  return outline(lines.slice(bodyAt, isClosed ? -1 : undefined), start + bodyAt);
}

/** Whether a statement is a class or the like, whose members are definitions of their own. */
export function isContainer({ head }: Statement): boolean {
  return CONTAINER.test(head);
}

/** Whether a statement declares a variable or a constant. */
export function isVariable({ head }: Statement): boolean {
  return VARIABLE.test(head);
}

/** The definitions among some statements, by name. Overloads share one. */
export function byName(statements: Statement[]): Map<string | undefined, Statement[]> {
  const groups = new Map<string | undefined, Statement[]>();
  for (const statement of statements.filter(({ name }) => name)) {
    const group = groups.get(statement.name) ?? [];
    group.push(statement);
    groups.set(statement.name, group);
  }
  return groups;
}

/** The word by which code refers to a definition: `Push` for `Stack.Push`. */
export function shortName(name: string): string {
  return name.split(/[.: ]/).at(-1) ?? name;
}

function readStatement(all: string[], start: number): Omit<Statement, "comments" | "start"> {
  let headLine = start;
  while (isDecorator(all[headLine] ?? "")) {
    const next = findEnd(all, headLine);
    if (!hasText(all[next] ?? "")) break;
    headLine = next;
  }
  const lines = all.slice(start, findEnd(all, headLine));
  const headAt = headLine - start;
  const bodyAt = findBody(lines, headAt);
  const signature = lines.slice(headAt, bodyAt).map((line) => line.trim());
  return { name: nameOf(signature.join(" ")), lines, head: signature[0] ?? "", headAt, bodyAt };
}

function isDecorator(line: string): boolean {
  return /^\s*(@\w|#\[)/.test(line) && !/^[^(]*\) ?\{$|;$/.test(line);
}

function nameOf(signature: string): string | undefined {
  if (!/[ (=]/.test(signature)) return undefined;
  const text = signature.slice(0, LONGEST_HEAD).replace(/ \/\/.*/, "");
  for (const pattern of DEFINITIONS) {
    const parts = pattern.exec(text)?.slice(1);
    if (parts) return parts.filter(Boolean).join(".");
  }
  return undefined;
}

/** A signature goes on while its parentheses are open, and up to a brace on a line of its own. */
function findBody(lines: string[], headAt: number): number {
  let open = 0;
  for (let at = headAt; at < lines.length; at++) {
    const line = lines[at] ?? "";
    open += line.split("(").length - line.split(")").length;
    const opensBody = /(?<!\(|[,:=] )\{$/.test(line);
    const goesOn = open > 0 || CONTINUES_HEAD.test(lines[at + 1]?.trim() ?? "");
    if (opensBody || !goesOn) return at + 1;
  }
  return headAt + 1;
}

function findEnd(lines: string[], head: number): number {
  const depth = indentOf(lines[head] ?? "").length;
  let end = head + 1;
  let quote = quoteAfter(lines[head] ?? "", undefined);
  for (let at = head + 1; at < lines.length; at++) {
    const line = lines[at] ?? "";
    if (!hasText(line)) continue;
    const indent = indentOf(line).length;
    const isOwn = closesBlock(line) || CONTINUES_HEAD.test(line.trim());
    if (quote || indent > depth || (indent === depth && isOwn)) end = at + 1;
    else if (!isComment(line)) break;
    // A comment at the margin belongs only if more of the body follows it.
    else if (line.trimStart().startsWith("/*")) break;
    quote = quoteAfter(line, quote);
  }
  return end;
}

/** The quote of the string that is open after a line. Indentation means nothing in a string. */
function quoteAfter(line: string, before: string | undefined): string | undefined {
  if (!before && isComment(line)) return undefined;
  let quote = before;
  for (const [mark] of line.matchAll(/\\.|"""|'''|["'`]| # | \/\/ /g)) {
    if (quote) quote = mark === quote ? undefined : quote;
    else if (mark.startsWith(" ")) break;
    else if (!mark.startsWith("\\")) quote = mark;
  }
  return quote === '"' || quote === "'" ? undefined : quote;
}
