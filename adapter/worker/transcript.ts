import { hasCode } from "../base/errors.ts";
import type { Message, ToolDefinition } from "../models/messages.ts";
import type { Reply } from "../models/reply.ts";
import type { Emit } from "./events.ts";
import { fitView, type View } from "./fit.ts";
import { closeHistory, withoutCalls } from "./history.ts";
import type { Prompt, WorkerModel } from "./model.ts";
import { sizeOfAll, sizeOfTools } from "./size.ts";

/** How a conversation starts. */
export interface Opening {
  /** What was said before. */
  history: Message[];
  task: string;
  /** Where the history holds the task that this one only follows up, and that must stay in view. */
  taskAt?: number | undefined;
}

const MOST_REFITS = 4;
const PAGE_TOKENS = { least: 200, most: 8000 };
/** A turn's output takes this share of the room, so that the next turn's does not push it out. */
const SHARE_FOR_OUTPUT = 0.4;

/** All that has been said in a conversation, and the part of it that the model is shown. */
export class Transcript {
  readonly history: Message[];
  /** Where the task is in the history. */
  readonly taskAt: number;
  readonly #model: WorkerModel;
  readonly #emit: Emit;
  #view: View;

  constructor(instructions: string, opening: Opening & { model: WorkerModel; emit: Emit }) {
    const { model, emit } = opening;
    this.#model = model;
    this.#emit = emit;
    this.history = closeHistory(opening.history);
    emit({ type: "history", messages: [...this.history] });
    const messages: Message[] = [{ role: "system", content: instructions }, ...this.history];
    this.taskAt = opening.taskAt ?? this.history.length;
    this.#view = { messages, taskAt: this.taskAt + 1 };
    this.add({ role: "user", content: opening.task });
  }

  add(message: Message): void {
    this.history.push(message);
    this.#view.messages.push(message);
    this.#emit({ type: "message", message });
  }

  /** The room for the output of each of a turn's calls. */
  pageTokens(tools: ToolDefinition[], calls: number): number {
    const { messages, taskAt } = this.#view;
    const fixed = messages.filter((_, at) => at === 0 || at === taskAt);
    const free = this.#model.roomTokens() - sizeOfTools(tools) - sizeOfAll(fixed);
    const share = Math.floor((SHARE_FOR_OUTPUT * free) / calls);
    return Math.max(PAGE_TOKENS.least, Math.min(PAGE_TOKENS.most, share));
  }

  /** Asks the model to go on. Where the server turns out to have less room, cuts and asks again. */
  async send(prompt: Omit<Prompt, "messages">): Promise<Reply> {
    for (let refits = 0; ; refits++) {
      const roomTokens = this.#model.roomTokens();
      const fitted = fitView(this.#view, roomTokens - sizeOfTools(prompt.tools));
      if (fitted !== this.#view) {
        const text = "Some tool output or earlier turns were dropped to fit the worker's window.";
        this.#emit({ type: "note", text });
      }
      this.#view = fitted;
      const messages =
        prompt.tools.length > 0 ? [...fitted.messages] : withoutCalls(fitted.messages);
      try {
        return await this.#model.ask({ ...prompt, messages });
      } catch (error) {
        const hasShrunk = this.#model.roomTokens() < roomTokens;
        if (!hasCode(error, "context_overflow") || !hasShrunk || refits === MOST_REFITS)
          throw error;
      }
    }
  }
}
