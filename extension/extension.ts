// All that loads when pi starts. The ledger loads at the first turn, and the rest at the first call.
import type { ExtensionAPI, ExtensionContext, ToolDefinition } from "@mariozechner/pi-coding-agent";
import { repairArguments } from "../adapter/index.ts";
import { TOOLS, type ToolName } from "../tools/definitions.ts";
import { addHints } from "./hint.ts";
import { renderCall, renderMessage, renderResult } from "./render.ts";
import { type Kit, type Session, UNTOLD_ENTRY } from "./session.ts";

const COMMANDS = {
  consult: "Ask the advisor: [--file PATH] question",
  delegate: "Hand off a task: [--write] [--background] task",
  status: "List this workspace's jobs",
  result: "Wait for a job's answer",
  cancel: "Stop a job",
  diff: "Show a write job's patch",
  apply: "Take a proposed patch",
  undo: "Take an applied patch back",
  usage: "Show tokens, dollars and the ratio",
  trust: "Allow this workspace's frontier.config.json",
  setup: "Check the backend, the advisor and the workers",
};

export type CommandName = keyof typeof COMMANDS;

const ledger = () => import("./ledger.ts");
const calls = () => import("./calls.ts");

/** Registers the tools, the commands and the listeners. */
export function register(pi: ExtensionAPI, kit: Kit): void {
  const closing = new AbortController();
  const session: Session = {
    pi,
    kit,
    closed: closing.signal,
    untold: new Map(),
    runningJobs: 0,
    callsInFlight: 0,
  };
  let cwd = process.cwd();
  for (const name of Object.keys(TOOLS) as ToolName[]) pi.registerTool(defineTool(session, name));
  for (const [name, description] of Object.entries(COMMANDS) as [CommandName, string][]) {
    pi.registerCommand(`frontier:${name}`, {
      description,
      getArgumentCompletions: async (typed) => (await calls()).completeJobId(name, typed, cwd),
      handler: async (typed, ctx) => (await calls()).runCommand(session, ctx, name, typed),
    });
  }
  pi.registerMessageRenderer("frontier", renderMessage(kit));
  pi.on("session_start", async (_, ctx) => {
    cwd = ctx.cwd;
    await resume(session, ctx);
  });
  pi.on("input", () => void Object.assign(session, { declined: false }));
  pi.on("tool_result", async (_, ctx) => {
    if (session.untold.size > 0)
      await (await calls()).checkJobs(session, ctx, !ctx.signal?.aborted);
  });
  countTurns(session);
  addHints(pi);
  pi.on("session_shutdown", () => closing.abort());
}

function defineTool(session: Session, name: ToolName): ToolDefinition {
  return {
    name,
    label: name,
    ...TOOLS[name],
    prepareArguments: (given) => repairArguments(given, TOOLS[name].parameters),
    renderCall: renderCall(session.kit, name),
    renderResult: renderResult(session.kit),
    async execute(_id, args, signal, update, ctx) {
      const onUpdate = (text: string) =>
        update?.({ content: [{ type: "text", text }], details: {} });
      const { text, outcome } = await (await calls()).runTool(session, ctx, name, args, {
        signal,
        onUpdate,
      });
      // pi 0.73 ignores `isError` on a result.
      if (outcome === "failed") throw new Error(text);
      return { content: [{ type: "text", text }], details: { outcome } };
    },
  };
}

async function resume(session: Session, ctx: ExtensionContext): Promise<void> {
  for (const entry of ctx.sessionManager.getEntries())
    if (entry.type === "custom" && entry.customType === UNTOLD_ENTRY)
      session.untold = new Map((entry.data as string[]).map((jobId) => [jobId, false]));
  if (session.untold.size > 0) await (await calls()).checkJobs(session, ctx);
  // pi need not wait for the footer.
  else if (ctx.hasUI) void ledger().then(({ showFooter }) => showFooter(session, ctx));
}

function countTurns(session: Session): void {
  const { pi } = session;
  let request: unknown;
  let counted: Promise<void> | undefined;
  pi.on("before_provider_request", ({ payload }) => {
    request = payload;
  });
  pi.on("message_end", ({ message }, ctx) => {
    if (message.role !== "assistant") return;
    counted = ledger().then(({ countTurn }) => countTurn(session, ctx, message, request));
    return counted;
  });
  // pi 0.73 runs listeners in a queue of their own. The gate must see the turn that called it, and an exit lose none.
  pi.on("tool_call", () => {});
  pi.on("session_shutdown", () => counted);
}
