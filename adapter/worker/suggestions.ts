/** Words that wish for something or deny it, as in "it should say" and "there is no". */
const PROPOSAL =
  /\b(should|would|could(?! ?n))\b|\b(no|not|never|without|missing|lacks)( \w+){0,2}$/i;
const SUGGESTION = /\b(instead|fix|replace|suggest\w*|recommend\w*|propos\w*|e\.g|example)\b/i;
/** A verb gives an order only where a clause starts, and so not in "the port is in use". */
const ORDER =
  /(^[\W\d]*|[,;:] |\b(and|then|or|so|to|can|must|please|just|you|we|may|might|maybe|first|also|simply) )(try|use|add|change|rename|consider|run|set)\b(?! (\w+ed|is|was)\b(?!\S))/i;
/** Words that introduce what something really said, as in "it fails with". */
const REPORT =
  /\b(says?|said|reads|shows|logs|logged|reports|prints|(fail|exit|end|crash|die)\w* with|error):?$/i;
/** Code, quotations and `path:line`, whose words are not the sentence's own. */
const EMBEDDED = /`[^`]*`|"[^"]*"|\S+:\d\S*/g;

/** Whether the text before some quoted words presents them as a suggestion, or denies them. */
export function isSuggested(before: string): boolean {
  const sentences = before.trimEnd().split(/\n|[.!?] /);
  const lead = (sentences.at(-1) ?? "").replace(EMBEDDED, "~");
  if (PROPOSAL.test(lead)) return true;
  const advises = SUGGESTION.test(lead) || ORDER.test(lead);
  return advises && !REPORT.test(lead);
}
