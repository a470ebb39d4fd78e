import { fittingLength } from "../digest/tokens.ts";
import { type AssistantMessage, callsIn, type Message } from "../models/messages.ts";
import { sizeOf, sizeOfAll } from "./size.ts";

/** What a model is shown of its conversation. The system prompt is the first message. */
export interface View {
  messages: Message[];
  /** Where the task is, which is never dropped. Earlier messages are an earlier job's. */
  taskAt: number;
}

const DROPPED_OUTPUT = "[Output dropped to fit the window. Call again if needed.]";
const DROPPED_TURNS = "[Earlier turns dropped to fit the window.]\n\n";
const DROPPED_WORDS = "[Text and arguments dropped to fit the window.]";
const CUT = "\n[Cut to fit the window. Ask for less at a time.]";
const LONG_TURN_TOKENS = 250;
/**
 * How much of the room beside the task is still in use after a cut. A server reads again all that
 * follows the first changed token, so one deep cut costs far less than a shallow one on every turn.
 */
const SHARE_AFTER_CUT = 0.4;

/**
 * Gives the same view if it fits `roomTokens`. Otherwise cuts old turns to well below that, and the
 * newest turn only as far as it must, marking each gap. Keep the result, and add to it.
 */
export function fitView(view: View, roomTokens: number): View {
  if (sizeOfAll(view.messages) <= roomTokens) return view;
  const fixedTokens = sizeOfAll(view.messages.filter((_, at) => at === 0 || at === view.taskAt));
  const aimTokens = fixedTokens + SHARE_AFTER_CUT * (roomTokens - fixedTokens);
  const thinned = thinOldTurns(view, aimTokens);
  const shortened = dropOldTurns(thinned, aimTokens);
  return cutNewestTurn(shortened, roomTokens);
}

/** The newest turn starts at the model's last message, or at the task if it has not spoken since. */
function newestTurnAt({ messages, taskAt }: View): number {
  const lastReplyAt = messages.findLastIndex(({ role }) => role === "assistant");
  return Math.max(taskAt, lastReplyAt);
}

/** Takes the tool output and the reasoning out of old turns, oldest first. */
function thinOldTurns(view: View, aimTokens: number): View {
  const newestAt = newestTurnAt(view);
  let excess = sizeOfAll(view.messages) - aimTokens;
  const messages = view.messages.map((message, at) => {
    if (at >= newestAt || excess <= 0) return message;
    const thinner = thin(message);
    excess -= sizeOf(message) - sizeOf(thinner);
    return thinner;
  });
  return { ...view, messages };
}

function thin(message: Message): Message {
  if (message.role === "assistant") {
    return { role: "assistant", content: message.content, tool_calls: message.tool_calls };
  }
  const isLongOutput = message.role === "tool" && message.content.length > DROPPED_OUTPUT.length;
  return isLongOutput ? { ...message, content: DROPPED_OUTPUT } : message;
}

function dropOldTurns(view: View, aimTokens: number): View {
  const { messages, taskAt } = view;
  let excess = sizeOfAll(messages) - aimTokens;
  const dropped = new Set<number>();
  for (const [at, message] of messages.slice(0, newestTurnAt(view)).entries()) {
    if (at === 0 || at === taskAt) continue;
    // What is left must start as servers expect: with the user before the task, the model after it.
    const startsTurn = message.role === (at < taskAt ? "user" : "assistant");
    if (excess <= 0 && startsTurn) break;
    dropped.add(at);
    excess -= sizeOf(message);
  }
  const task = messages[taskAt];
  if (dropped.size === 0 || !task) return view;
  const marked = { ...task, content: DROPPED_TURNS + task.content.replace(DROPPED_TURNS, "") };
  const kept = messages.with(taskAt, marked).filter((_, at) => !dropped.has(at));
  return { messages: kept, taskAt: kept.indexOf(marked) };
}

function cutNewestTurn(view: View, roomTokens: number): View {
  const messages = [...view.messages];
  const excess = () => sizeOfAll(messages) - roomTokens;
  const newestAt = newestTurnAt(view);
  const reply = messages[newestAt];
  // A long edit, once made, is worth less than the output that follows it.
  if (reply?.role === "assistant" && excess() > 0 && sizeOf(reply) > LONG_TURN_TOKENS) {
    messages[newestAt] = withoutWords(reply);
  }
  for (let at = messages.length - 1; at > newestAt && excess() > 0; at--) {
    const output = messages[at];
    if (output?.role !== "tool" || output.content.length <= CUT.length) continue;
    const keptTokens = sizeOf(output) - excess() - sizeOf({ ...output, content: CUT }) - 2;
    const start = output.content.slice(0, fittingLength(output.content, keptTokens));
    messages[at] = { ...output, content: start + CUT };
  }
  return { ...view, messages };
}

function withoutWords(reply: AssistantMessage): AssistantMessage {
  const calls = callsIn(reply).map((call) => ({
    ...call,
    function: { name: call.function.name, arguments: "{}" },
  }));
  return { role: "assistant", content: DROPPED_WORDS, tool_calls: reply.tool_calls && calls };
}
