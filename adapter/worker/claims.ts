/** `path:10` or `path:10-20` in an answer. A mark would go at `end`. */
export interface Citation {
  path: string;
  from: number;
  to: number;
  start: number;
  end: number;
}

/** Words that an answer presents as copied, with the citation that they are attached to. */
export interface Quotation {
  text: string;
  end: number;
  isBlock: boolean;
  citation: Citation | undefined;
}

const PLACE = /:L?(\d{1,9})(?:[-–]L?(\d{1,9}))?(?::\d+)?(?![\w/]|\.\d)/g;
const PATH_BEFORE =
  /(?:\b[A-Z]:(?=\\))?(?<![\p{L}\d_./\\~@+-])(?:[\p{L}\d_./\\~@+-]|(?<=\/)[[(][\w.]+[\])])+$/u;
const QUOTED =
  /^ *```.*\n([\s\S]*?)\n *```|`([^`\n]+)`|(?<![\w"])"((?:[^"\n\\]|\\.)+)"|“([^”\n]+)”|(?<=:\d+:? )'((?:[^'\n]|(?<=\w)'(?=\w))+)'(?=[.,;]?$|[,;] | \()|^ *> (.+)/gm;
const PROPOSAL =
  /\b(should|would|could(?! ?n))\b|\b(no|not|never|without|missing|lacks)( \w+){0,2}$/i;
const SUGGESTION = /\b(instead|fix|replace|suggest\w*|recommend\w*|propos\w*|e\.g|example)\b/i;
// Only where a clause starts: "the run failed" and "the port is in use" order nothing.
const ORDER =
  /(^[\W\d]*|[,;:] |\b(and|then|or|so|to|can|must|please|just|you|we|may|might|maybe|first|also|simply) )(try|use|add|change|rename|consider|run|set)\b(?! (\w+ed|is|was)\b(?!\S))/i;
const REPORT =
  /\b(says?|said|reads|shows|logs|logged|reports|prints|(fail|exit|end|crash|die)\w* with|error):?$/i;
const LEADS_TO_QUOTE =
  /^[\s*)\]]*(?:(?:says|reads|shows|logs|reports)(?:(?: \w+){1,3}:)?|has|is|contains)?[\s:,(*–—-]*$/;
const LEADS_TO_CITATION = /^[ *,–—-]*(?:[([]|at|in|from|on)?[ *]*$/;

/** The citations and quotations in an answer. Code that is only mentioned or suggested is no quotation. */
export function findClaims(
  answer: string,
  names: string[],
): { citations: Citation[]; quotations: Quotation[] } {
  const spans = [...answer.matchAll(QUOTED)].map((match) => ({
    text: match.slice(1).find(Boolean) ?? "",
    start: match.index,
    end: match.index + match[0].length,
    isBlock: match[1] !== undefined,
    isCode: match[1] !== undefined || match[2] !== undefined,
  }));
  const citations: Citation[] = [];
  const leadingTo = (start: number) => {
    const before = citations.findLast((place) => place.start <= start);
    return before && LEADS_TO_QUOTE.test(answer.slice(before.end, start)) ? before : undefined;
  };
  for (const match of answer.matchAll(PLACE)) {
    const place = toCitation(answer, match, names);
    const span = place && spans.find(({ start, end }) => start < place.start && place.end <= end);
    if (place && !span) citations.push(place);
    // A place deeper inside code or a quotation belongs to that text.
    if (!place || !span || span.isBlock || place.start > span.start + 2) continue;
    const rest = span.text.slice(place.end - place.start).replace(/^:?\s*/, "");
    // So does one that opens a cited line, as in a compiler's log.
    const outer = leadingTo(span.start);
    if (
      rest &&
      outer &&
      outer.path !== place.path &&
      /^:? $/.test(answer.slice(outer.end, span.start))
    )
      continue;
    span.text = rest;
    citations.push({ ...place, start: span.start, end: span.end });
  }
  let taken: Citation | undefined;
  const quotations = spans.flatMap(({ text, start, end, isBlock, isCode }): Quotation | [] => {
    const before = leadingTo(start);
    const leading = before === taken ? undefined : before;
    const gap = answer.slice(leading?.end ?? start, start);
    const after = citations.find((place) => place.start >= end);
    const trailing =
      after && LEADS_TO_CITATION.test(answer.slice(end, after.start)) ? after : undefined;
    const isTrailed =
      trailing &&
      (!leading || gap.includes("\n") || /[([]/.test(answer.slice(end, trailing.start)));
    const citation = isTrailed ? trailing : leading;
    if (isTrailed && text.includes(" ")) taken = trailing;
    if (isSuggested(answer.slice(Math.max(0, start - 200), start))) return [];
    const words = text.trim().split(/\s+/).length;
    if (citation ? words > 1 || /=|\(.+\)/.test(text) : words > 2 && !isCode)
      return { text, end, isBlock, citation };
    // One word given as all that a line says may be a name from nearby, but it must exist.
    const standsAlone = gap === ": " && /^\.?(\n|$)/.test(answer.slice(end, end + 2));
    return standsAlone && text ? { text, end, isBlock, citation: undefined } : [];
  });
  return { citations, quotations };
}

/** Whether the sentence so far proposes or denies something, and does not then go on to report. */
function isSuggested(before: string): boolean {
  const sentence =
    before
      .trimEnd()
      .split(/\n|[.!?] /)
      .at(-1) ?? "";
  const lead = sentence.replace(/`[^`]*`|"[^"]*"|\S+:\d\S*/g, "~");
  return PROPOSAL.test(lead) || ((SUGGESTION.test(lead) || ORDER.test(lead)) && !REPORT.test(lead));
}

function toCitation(answer: string, match: RegExpExecArray, names: string[]): Citation | undefined {
  const before = answer.slice(Math.max(0, match.index - 300), match.index);
  const word = PATH_BEFORE.exec(before)?.[0] ?? "";
  // An attachment's name may hold spaces or brackets.
  const path = names.find((name) => name.length > word.length && before.endsWith(name)) ?? word;
  if (!/\p{L}/u.test(path) || /:\/\/\S*$/.test(before)) return undefined;
  const [from, end] = [Number(match[1]), match.index + match[0].length];
  return { path, from, to: Number(match[2] ?? from), start: match.index - path.length, end };
}
