import { FrontierError } from "../base/errors.ts";
import { formatExcerpt } from "../base/format.ts";
import { parseObject } from "../base/json.ts";
import { readHistory } from "../jobs/events.ts";
import type { Run } from "../jobs/plan.ts";
import { jobFolder } from "../jobs/store.ts";
import type { Worker } from "../launchers/worker.ts";
import type { Message, Tool } from "../models/chat.ts";
import type { ToolCall } from "../models/reply.ts";
import { ADVISOR_TOOL, askForWorker } from "./advice.ts";
import { type Arguments, explainMissing, repairArguments } from "./arguments.ts";
import type { BackendClient } from "./client.ts";
import { sizeOfAll } from "./fit.ts";

const WARN_AT_REPEAT = 3;
const MAX_CALLS_PER_TURN = 32;

/** A worker's turns. The runner owns them, so that limits, repairs and history are the same in every harness. */
export class Conversation {
  readonly run: Run;
  readonly client: BackendClient;
  readonly #messages: Message[];
  readonly #repeats = new Map<string, number>();
  #taskAt = 0;
  /** The turn in which the worker was warned of a loop. */
  #warnedIn: ToolCall[] | undefined;

  constructor(run: Run, client: BackendClient) {
    this.run = run;
    this.client = client;
    this.#messages = run.resumeFrom ? readHistory(jobFolder(run.resumeFrom)) : [];
    if (this.#messages.length > 0) run.log({ type: "history", messages: this.#messages });
  }

  /** The estimated tokens that a task may take with this worker. */
  roomTokens(worker: Worker): number {
    return (
      this.client.roomTokens(this.#toolsOf(worker)) -
      sizeOfAll([{ role: "system", content: worker.systemPrompt }])
    );
  }

  /** Gives the worker its task and lets it work until it answers. */
  start(worker: Worker, task: string): Promise<string> {
    this.#taskAt = this.#messages.length;
    return this.followUp(worker, task);
  }

  /** Says more on the same task, and lets the worker work until it answers again. */
  async followUp(worker: Worker, text: string): Promise<string> {
    const { maxTurns } = this.run.config.worker;
    const tools = this.#toolsOf(worker);
    this.#repeats.clear();
    this.#add({ role: "user", content: text });
    for (let turn = 1; turn <= maxTurns; turn++) {
      const messages: Message[] = [
        { role: "system", content: worker.systemPrompt },
        ...this.#messages,
      ];
      const reply = await this.client.send(messages, this.#taskAt + 1, tools);
      const calls: ToolCall[] = [];
      for (const call of reply.toolCalls.slice(0, MAX_CALLS_PER_TURN))
        calls.push(await this.#repair(call, tools, calls));
      this.#add({
        role: "assistant",
        content: reply.text,
        ...(calls.length > 0 && { tool_calls: calls }),
      });
      if (calls.length === 0) return reply.text;
      // All of a turn's output has to fit beside the task.
      const left =
        this.roomTokens(worker) - sizeOfAll(this.#messages.slice(this.#taskAt, this.#taskAt + 1));
      const budgetTokens = Math.max(200, Math.min(8000, Math.floor((0.6 * left) / calls.length)));
      for (const call of calls) {
        const warning = await this.#watchRepeats(call, calls);
        this.#add({
          role: "tool",
          tool_call_id: call.id,
          content: (await this.#execute(worker, call, budgetTokens)) + warning,
        });
      }
    }
    throw new FrontierError(
      "too_many_turns",
      `The worker gave no answer in ${maxTurns} turns. Narrow the task, or raise worker.maxTurns.`,
    );
  }

  /** Records a task that was answered outside the conversation, so that a follow-up knows of it. */
  remember(task: string, answer: string): void {
    this.#add({ role: "user", content: task });
    this.#add({ role: "assistant", content: answer });
  }

  /** Forgets the last task and all that came of it. */
  restart(): void {
    this.#messages.length = this.#taskAt;
    this.run.log({ type: "history", messages: this.#messages });
  }

  /** What the worker's tools have shown it, and what the jobs that this one resumes were told. */
  evidence(): string[] {
    const isEarlierTask = (role: string, at: number) => role === "user" && at < this.#taskAt;
    return this.#messages.flatMap(({ role, content }, at) =>
      role === "tool" || isEarlierTask(role, at) ? content : [],
    );
  }

  #toolsOf({ tools }: Worker): Tool[] {
    return this.run.account && tools.length > 0 ? [...tools, ADVISOR_TOOL] : tools;
  }

  #add(message: Message): void {
    this.#messages.push(message);
    this.run.log({ type: "message", message });
  }

  /** The call as it will run and be remembered: servers reject a history with broken JSON or a reused id in it. */
  async #repair(
    { id, function: { name, arguments: text } }: ToolCall,
    tools: Tool[],
    before: ToolCall[],
  ): Promise<ToolCall> {
    const tool = tools.find(
      (tool) =>
        tool.name ===
        name
          .trim()
          .toLowerCase()
          .replace(/^functions\./, ""),
    );
    const args = tool ? repairArguments(await parseLoosely(text), tool.parameters) : {};
    const isUsed =
      before.some((call) => call.id === id) ||
      this.#messages.some((message) => message.role === "tool" && message.tool_call_id === id);
    const unique = id && !isUsed ? id : `call_${this.#messages.length}_${before.length}`;
    return {
      id: unique,
      type: "function",
      function: { name: tool?.name ?? name, arguments: JSON.stringify(args) },
    };
  }

  async #execute(worker: Worker, call: ToolCall, budgetTokens: number): Promise<string> {
    const tools = this.#toolsOf(worker);
    const tool = tools.find(({ name }) => name === call.function.name);
    if (!tool)
      return `There is no tool "${call.function.name}". ${tools.length > 0 ? `Use ${tools.map(({ name }) => name).join(", ")}, or answer.` : "Answer now."}`;
    const args: Arguments = JSON.parse(call.function.arguments);
    const missing = explainMissing(tool, args);
    if (missing) return missing;
    if (tool === ADVISOR_TOOL)
      return (await askForWorker(this.run, `${args.question}`, `${args.context ?? ""}`)) ?? "";
    return worker.run(tool.name, args, budgetTokens);
  }

  /** Warns once when a call comes round again with nothing new in between, and stops the job if that goes on. */
  async #watchRepeats(
    { function: { name, arguments: args } }: ToolCall,
    turn: ToolCall[],
  ): Promise<string> {
    const call = `${name} ${args}`;
    if (!this.#repeats.has(call))
      for (const seen of this.#repeats.keys()) this.#repeats.set(seen, 1);
    const count = (this.#repeats.get(call) ?? 0) + 1;
    this.#repeats.set(call, count);
    const shown = formatExcerpt(call, 100);
    if (this.#warnedIn && this.#warnedIn !== turn && count > WARN_AT_REPEAT) {
      throw new FrontierError(
        "loop",
        `The worker kept repeating ${shown}, even after a warning. Narrow the task, or use a stronger model.`,
      );
    }
    if (this.#warnedIn || count < WARN_AT_REPEAT) return "";
    this.#warnedIn = turn;
    const advice = await askForWorker(
      this.run,
      `I keep calling ${shown}. What should I do instead?`,
      `It gives:\n${this.evidence().at(-1)?.slice(0, 4000)}`,
    );
    return `\n\n[You have made this call ${count} times. Do something else, or answer now.]${advice ? `\nAdvice:\n${advice}` : ""}`;
  }
}

async function parseLoosely(text: string): Promise<unknown> {
  if (parseObject(text) || !/^\s*(```\w*\s*)?\{/.test(text)) return text;
  const { jsonrepair } = await import("jsonrepair");
  try {
    return jsonrepair(text);
  } catch {
    // Beyond repair: with no arguments, the model is shown a valid call.
    return {};
  }
}
