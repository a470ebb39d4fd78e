import { isLoopback, serverOf } from "../base/address.ts";
import { FrontierError, hasCode } from "../base/errors.ts";
import { formatCount } from "../base/format.ts";
import { estimateTokens } from "../digest/tokens.ts";
import { meter } from "../gate/meter.ts";
import type { Run } from "../jobs/plan.ts";
import { chat, type Message, type Tool } from "../models/chat.ts";
import { RequestFailure, withRetries } from "../models/failure.ts";
import { addUsage, FREE, findPrice } from "../models/prices.ts";
import type { Reply } from "../models/reply.ts";
import { type Capacity, howToWiden } from "../models/resolve.ts";
import { fitMessages, sizeOfAll } from "./fit.ts";
import { checkReply } from "./reply-rule.ts";

const MAX_REPLY_TOKENS = 8192;
// What a chat template adds to explain tool calling.
const TOOL_PREAMBLE_TOKENS = 100;
// The most that a template adds to any prompt.
const TEMPLATE_TOKENS = 256;
const MAX_REDOS = 4;

/** A job's one line to its backend. It redacts, keeps inside the window, meters, and lets only a real reply through. */
export class BackendClient {
  readonly capacity: Capacity;
  readonly #run: Run;
  readonly #redacted = new WeakMap<Message, Message>();
  /** The server's tokens for each one that we estimate. It only ever rises. */
  #density = 1;

  constructor(run: Run, capacity: Capacity) {
    this.#run = run;
    this.capacity = capacity;
  }

  /** The estimated tokens that messages may take beside `tools`, leaving room for the reply. */
  roomTokens(tools: Tool[] = []): number {
    return (
      Math.floor((this.capacity.contextWindow - this.#replyTokens()) / this.#density) -
      sizeOfTools(tools)
    );
  }

  /** Sends a conversation whose task is at `taskAt`. If the server truncates or refuses it, shrinks it and asks again. */
  async send(conversation: Message[], taskAt: number, tools: Tool[]): Promise<Reply> {
    const { backend, signal } = this.#run;
    const messages =
      backend.local && isLoopback(backend.baseUrl)
        ? conversation
        : await this.#redact(conversation);
    for (let redo = 0; ; redo++) {
      const fitted = fitMessages(messages, taskAt, this.roomTokens(tools));
      const size = sizeOfAll(fitted) + sizeOfTools(tools);
      if (size > this.roomTokens() || redo > MAX_REDOS) throw this.overflow(size);
      if (fitted !== messages)
        this.#run.note(
          "Some tool output or earlier turns were dropped to fit the worker's window.",
        );
      try {
        return await withRetries(signal, () => this.#request(fitted, tools, size));
      } catch (error) {
        if (!hasCode(error, "context_overflow")) throw error;
        // Another part may have raised it further meanwhile.
        this.#density *= Math.max(1, this.roomTokens() / (0.7 * size));
      }
    }
  }

  /** The error for a prompt that cannot be made to fit. */
  overflow(size: number): FrontierError {
    const needs = `The prompt needs about ${formatCount(size * this.#density)} tokens and room for a reply`;
    const window = `the model's window is ${formatCount(this.capacity.contextWindow)}`;
    return new FrontierError(
      "context_overflow",
      `${needs}, but ${window}. Shorten the task and attach long text as a file, or ${howToWiden(this.#run.backend, this.capacity)}.`,
    );
  }

  #replyTokens(): number {
    return Math.min(this.capacity.contextWindow / 4, MAX_REPLY_TOKENS);
  }

  #request(messages: Message[], tools: Tool[], size: number): Promise<Reply> {
    const { backend, job, config, caller, signal, log } = this.#run;
    const model = backend.model.id;
    const inputTokens = Math.ceil(size * this.#density);
    const { contextWindow } = this.capacity;
    // vLLM refuses a prompt and a cap that together pass the window, and it may count more than we do.
    const spareTokens = Math.max(
      this.#replyTokens(),
      contextWindow - 2 * inputTokens - TEMPLATE_TOKENS,
    );
    const maxOutputTokens = Math.floor(Math.min(MAX_REPLY_TOKENS, spareTokens));
    const request = {
      head: {
        ...caller,
        kind: "worker",
        call: job.jobId,
        side: job.side,
        provider: serverOf(backend.baseUrl),
        model,
      } as const,
      price: backend.local ? FREE : findPrice(model, config.prices),
      limits: config.advisor,
      inputBytes: backend.local ? 0 : Buffer.byteLength(JSON.stringify([messages, tools])),
      inputTokens,
      maxOutputTokens,
      apiKey: backend.key?.value,
      signal,
    };
    const onSettled = (usage: typeof job.usage) => {
      job.usage = addUsage(job.usage, usage);
      log({ type: "request", usage });
    };
    // A slow machine may read a long prompt in silence for many minutes. The job's own deadline is the limit.
    const connection = {
      baseUrl: backend.baseUrl,
      apiKey: request.apiKey,
      signal,
      firstByteMs: 0,
      idleMs: 0,
    };
    const cap = backend.baseUrl.startsWith("https://api.openai.com/")
      ? "max_completion_tokens"
      : "max_tokens";
    // Asked for none, Ollama samples at 1 whatever the model's own setting: https://github.com/ollama/ollama/issues/17744
    const sampling = backend.kind === "ollama" && { temperature: 0.2 };
    return meter({ ...request, onSettled }, async (reply) => {
      try {
        await chat(
          connection,
          { model, messages, tools, extra: { [cap]: maxOutputTokens, ...sampling } },
          reply,
        );
        this.#checkWhole(reply, size);
        this.#checkModel(reply);
        checkReply(
          reply,
          tools,
          `Ask for a shorter answer, or ${howToWiden(backend, this.capacity)}.`,
        );
      } catch (error) {
        const isUntrue = hasCode(error, "context_overflow", "model_swapped");
        if (reply.text && !isUntrue) log({ type: "partial", text: reply.text });
        throw error;
      }
    });
  }

  /** A server that drops part of a prompt still answers 200, and only its count gives it away. */
  #checkWhole({ counts: { inputTokens: read } }: Reply, size: number): void {
    if (read === undefined) return;
    const { contextWindow, windowFrom } = this.capacity;
    const filledWindow =
      read >= contextWindow - 1 && (windowFrom === "server" || read <= contextWindow);
    // Ollama drops the oldest messages until the rest just fit, or in newer versions all but about half a window.
    const lostMuch =
      size > contextWindow / 2 && (read < size / 3 || Math.abs(read - contextWindow / 2) <= 4);
    const dropped =
      this.#run.backend.kind === "ollama" &&
      (lostMuch || read > contextWindow - this.#replyTokens() / 2);
    const filledSmallerWindow =
      windowFrom !== "server" && read >= 2048 && Number.isInteger(Math.log2(read));
    if (filledWindow || dropped || filledSmallerWindow)
      throw new RequestFailure("context_overflow", "The server dropped part of the prompt.");
    // A short prompt's count is mostly the template's own.
    if (size > contextWindow / 8) this.#density = Math.max(this.#density, read / size);
  }

  #checkModel({ model }: Reply): void {
    const { backend, job } = this.#run;
    if (!model || backend.model.aliases?.includes(model)) return;
    job.model = model;
    // A name such as gpt-4.1 stands for a dated version, which is listed too.
    if (
      backend.otherModels.includes(model) &&
      model.replace(/-\d{4}[\d-]*$/, "") !== backend.model.id
    ) {
      throw new FrontierError(
        "model_swapped",
        `The server answered with ${model} in place of ${backend.model.id}. Load that model, or turn off the server's fallback.`,
      );
    }
  }

  async #redact(messages: Message[]): Promise<Message[]> {
    const { redact } = await import("../secrets/redact.ts");
    const { job, backend } = this.#run;
    const clean = async (text: string) => {
      const result = await redact(text, backend.key ? [backend.key.value] : []);
      if (result.count > 0) job.redacted = (job.redacted ?? 0) + result.count;
      return result.text;
    };
    for (const message of messages.filter((message) => !this.#redacted.has(message))) {
      const copy = { ...structuredClone(message), content: await clean(message.content) };
      for (const call of (copy.role === "assistant" && copy.tool_calls) || [])
        call.function.arguments = await clean(call.function.arguments);
      this.#redacted.set(message, copy);
    }
    return messages.flatMap((message) => this.#redacted.get(message) ?? []);
  }
}

function sizeOfTools(tools: Tool[]): number {
  return tools.length > 0 ? TOOL_PREAMBLE_TOKENS + estimateTokens(JSON.stringify(tools)) : 0;
}
