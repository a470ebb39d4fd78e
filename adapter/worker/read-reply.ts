import { FrontierError } from "../base/errors.ts";
import { findCalls } from "../models/families/calls.ts";
import { splitThinking } from "../models/families/thinking.ts";
import { reasoningText, type ToolDefinition } from "../models/messages.ts";
import type { Reply } from "../models/reply.ts";
import { namesOf } from "./calls.ts";
import type { Slip } from "./slips.ts";

/** What a reply amounts to. `text` is the model's own words, with no thinking and no markup. */
export type Reading =
  | { kind: "calls"; text: string; calls: GivenCall[] }
  | { kind: "words"; text: string }
  | { kind: "slip"; text: string; slip: Slip };

export interface GivenCall {
  id?: string;
  name: string;
  arguments: string;
}

/** The start of a sentence that says what the model will do next, after a short lead such as "Sure,". */
const INTENT =
  /^(?:[^,.`]{1,60},\s+)?(?:(?:ok(?:ay)?|now|next|first|then|so)\s+)*(?:let me|let['’]s|I(?:['’]ll| will| need to|['’]m going to| am going to))\s+/i;
/** What follows those words when no step is meant. */
const NO_STEP = /^(know|not|never|leave|stop|need|assume|say|note|add that|point out|be)\b/i;
/** A step that waits for the reader is the polite end of an answer. */
const OFFER = /\b(if|once|when|unless|should) you\b|\bif (needed|necessary|asked)\b/i;

/** Tells a reply's calls, its words and its slips apart. A model that declines ends the work. */
export function readReply(reply: Reply, tools: ToolDefinition[]): Reading {
  if (reply.finish === "refusal") {
    const message = "The worker's model declined to answer. Reword the task.";
    throw new FrontierError("model_refused", message);
  }
  const { text, thinking } = splitThinking(reply.text);
  if (reply.finish === "length") return { kind: "slip", text, slip: "cutOff" };
  if (reply.finish === "repeating") return { kind: "slip", text, slip: "repeating" };
  const native = reply.toolCalls.map((call) => ({ id: call.id, ...call.function }));
  if (native.length > 0) return { kind: "calls", text, calls: native };

  const inText = findCalls(text, namesOf(tools));
  if (inText.hasBrokenCall) return { kind: "slip", text, slip: "brokenCall" };
  if (inText.calls.length > 0) return { kind: "calls", text: inText.text, calls: inText.calls };
  // Some models make their call before they have closed their thinking. A call in the midst of it
  // was only considered, and must not run.
  const thought = (reasoningText(reply.reasoning) + thinking).trimEnd();
  const lastInThought = thought.endsWith(">") && findCalls(thought, namesOf(tools)).calls.at(-1);
  if (lastInThought && text) return { kind: "slip", text, slip: "brokenCall" };
  if (lastInThought) return { kind: "calls", text, calls: [lastInThought] };
  return text ? { kind: "words", text } : { kind: "slip", text, slip: "empty" };
}

/** Whether a reply ends by announcing a step, as a model does before a call that it then omits. */
export function isAnnouncement(text: string): boolean {
  const lastLine = text.trimEnd().slice(-400).split("\n").at(-1) ?? "";
  const lastSentence = lastLine.split(/(?<=[.!?。])\s+/).at(-1) ?? "";
  // A colon after code, as in a quoted `def f():`, leads to nothing.
  const isProse = !/^\s|[=(){};`]|\w:\d/.test(lastLine.replace(/`[^`]*`/g, "code"));
  if (isProse && /[:：]\**$/.test(lastLine)) return true;
  if (OFFER.test(lastSentence)) return false;
  return INTENT.test(lastSentence) && !NO_STEP.test(lastSentence.replace(INTENT, ""));
}
