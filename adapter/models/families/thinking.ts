import { Cursor } from "./cursor.ts";
import { scanReply } from "./scan.ts";
import { FAMILIES, type ThinkingTags } from "./table.ts";

interface Split {
  text: string;
  thinking: string;
}

const TAGS = FAMILIES.flatMap(({ thinking = [] }) => thinking);
const STRAY_TOKENS = FAMILIES.flatMap(({ strayTokens }) => strayTokens ?? []);
const OPENERS = TAGS.map((tags) => ({ tags, opener: new RegExp(tags.open, "y") }));
const LONE_CLOSERS = TAGS.filter((tags) => tags.templateOpens).map((tags) => tags.close);
const ANY_TAG = anyOf([...TAGS.map((tags) => tags.open), ...LONE_CLOSERS]);
const ANY_MARKUP = anyOf([ANY_TAG, ...STRAY_TOKENS]);

/**
 * Takes leaked thinking and stray end-of-turn tokens out of a reply. Markup that is quoted as code,
 * or is in the arguments of a call, is left alone. Both results are trimmed.
 */
export function splitThinking(text: string): Split {
  const reply = text.trim();
  if (reply.search(ANY_MARKUP) === -1) return { text: reply, thinking: "" };
  // The answer is scanned alone, so that a fence or call left open in the thinking hides nothing.
  const first = splitOpening(reply);
  const rest = splitAnswer(first.text);
  return { text: rest.text.trim(), thinking: `${first.thinking}\n${rest.thinking}`.trim() };
}

/** Takes off the thinking with which a reply begins, whether or not it holds the opener. */
function splitOpening(reply: string): Split {
  const cursor = new Cursor(reply);
  const tags = takeOpener(cursor);
  if (tags) {
    const thinking = takeThinking(cursor, tags);
    return { thinking, text: reply.slice(cursor.at) };
  }
  const firstTag = findUnquoted(reply, ANY_TAG).at(0);
  if (!firstTag || !LONE_CLOSERS.some((closer) => closer.test(firstTag[0]))) {
    return { thinking: "", text: reply };
  }
  const thinking = reply.slice(0, firstTag.index).trim();
  return { thinking, text: reply.slice(firstTag.index + firstTag[0].length) };
}

/** Takes out later passages of thinking, and stray tokens. */
function splitAnswer(answer: string): Split {
  const cursor = new Cursor(answer);
  const passages: string[] = [];
  let text = "";
  let hasText = false;
  for (const markup of findUnquoted(answer, ANY_MARKUP)) {
    if (markup.index < cursor.at) continue;
    const before = answer.slice(cursor.at, markup.index);
    text += before;
    hasText ||= before.trim() !== "";
    cursor.at = markup.index;
    const tags = takeOpener(cursor);
    if (!tags) cursor.at += markup[0].length;
    else if (tags.onlyAtStart && hasText) text += markup[0];
    else passages.push(takeThinking(cursor, tags));
  }
  return { text: text + answer.slice(cursor.at), thinking: passages.join("\n") };
}

function takeOpener(cursor: Cursor): ThinkingTags | undefined {
  return OPENERS.find(({ opener }) => cursor.take(opener))?.tags;
}

/** Moves past the closer, or to the end if there is none, and gives what came before. */
function takeThinking(cursor: Cursor, { close }: ThinkingTags): string {
  const unquotedCloser = new RegExp(`(?<!\`)(?:${close.source})|(?:${close.source})(?!\`)`, "g");
  unquotedCloser.lastIndex = cursor.at;
  const closer = unquotedCloser.exec(cursor.text);
  const thinking = cursor.text.slice(cursor.at, closer?.index);
  cursor.at = closer ? unquotedCloser.lastIndex : cursor.text.length;
  return thinking.trim();
}

/** The matches of a pattern that are in no quotation and no call, and are not merely mentioned. */
function findUnquoted(text: string, pattern: RegExp): RegExpExecArray[] {
  const { markup, quotations } = scanReply(text, () => true);
  const isLiteral = new Uint8Array(text.length);
  for (const [start, end] of [...markup, ...quotations]) isLiteral.fill(1, start, end);
  return [...text.matchAll(pattern)].filter((match) => {
    const before = text.charAt(match.index - 1);
    const after = text.charAt(match.index + match[0].length);
    const isMentioned = /[ "'`(]/.test(before) && /[ "'`),.]/.test(after);
    return !isLiteral[match.index] && !isMentioned;
  });
}

function anyOf(patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join("|"), "g");
}
