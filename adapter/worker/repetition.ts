import { reasoningText } from "../models/messages.ts";
import type { Reply } from "../models/reply.ts";

/** The endings that are looked at, in words. A longer circle takes a longer stretch to show. */
const STRETCHES = [250, 1000, 4000];
/** Code and data repeat themselves for good reasons, so in them only this much counts. */
const SHORTEST_IN_DATA = 4000;
const STUCK_CHARACTERS = 4000;
const PHRASE_WORDS = 8;
/** Below this share of new phrases, a stretch has said everything more than three times. */
const LEAST_NEW_SHARE = 0.3;
const LOOK_EVERY_CHARACTERS = 200;
const LONGEST_TAIL_CHARACTERS = 40_000;

/** Gives a watcher for one reply, which ends it once its words or its thinking only repeat. */
export function watchForRepetition(): (reply: Reply) => Reply["finish"] {
  let lookedAtLength = 0;
  return (reply) => {
    const thought = reasoningText(reply.reasoning);
    const length = thought.length + reply.text.length;
    if (length - lookedAtLength < LOOK_EVERY_CHARACTERS) return undefined;
    lookedAtLength = length;
    return isGoingInCircles(reply.text || thought) ? "repeating" : undefined;
  };
}

/** Whether the end of a text says the same few things again and again. */
export function isGoingInCircles(text: string): boolean {
  const isInFence = text.split("```").length % 2 === 0;
  // A model that goes round a list keeps counting its items.
  const tail = text.slice(-LONGEST_TAIL_CHARACTERS).replace(/^[ \t]*\d+[.)] /gm, "");
  const words = tail.match(/[a-z\d]+|\p{L}/giu) ?? [];
  if (isStuck(text)) return true;
  return STRETCHES.some((length) => {
    if (words.length < length) return false;
    const stretch = words.slice(-length);
    const isData = isInFence || 2 * stretch.filter((word) => /^\d/.test(word)).length > length;
    if (isData && length < SHORTEST_IN_DATA) return false;
    return countPhrases(stretch) < LEAST_NEW_SHARE * length;
  });
}

/** A model can also be stuck on a token or two that make no words, such as blank lines. */
function isStuck(text: string): boolean {
  if (text.length < STUCK_CHARACTERS) return false;
  const tail = text.slice(-STUCK_CHARACTERS);
  return !/\d/.test(tail) && new Set(tail).size <= 3;
}

function countPhrases(words: string[]): number {
  const phrases = new Set<string>();
  for (let at = 0; at + PHRASE_WORDS <= words.length; at++) {
    phrases.add(words.slice(at, at + PHRASE_WORDS).join(" "));
  }
  return phrases.size;
}
