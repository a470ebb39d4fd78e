import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import type { AutocompleteItem } from "@mariozechner/pi-tui";
import * as frontier from "../adapter/index.ts";
import type { CallOptions } from "../tools/call.ts";
import type { ToolName } from "../tools/definitions.ts";
import { describeApplied } from "../tools/results.ts";
import { describeSetup } from "../tools/setup-text.ts";
import { readTypedRequest, splitFlags } from "../tools/typed-request.ts";
import { describeUsage } from "../tools/usage-text.ts";
import type { CommandName } from "./extension.ts";
import { isInteractive, toHost } from "./host.ts";
import { draw, type Shown } from "./render.ts";
import type { Session } from "./session.ts";
import { runTool, tell } from "./tools.ts";

interface Call {
  typed: string;
  host: frontier.Host;
  tool: (request: { tool: ToolName; args: object } & Pick<CallOptions, "extra">) => Promise<Shown>;
  confirm: (question: string) => Promise<boolean>;
}

/**
 * A command gives a result, which joins the session, or plain text, which only the user sees and
 * costs no tokens.
 */
const HANDLERS: Record<CommandName, (call: Call) => Promise<Shown | string>> = {
  consult: ({ typed, tool }) => tool(readTypedRequest("consult", typed)),
  delegate: ({ typed, tool }) => tool(readTypedRequest("delegate", typed)),
  async status({ typed: id, tool }) {
    const { text } = await tool({ tool: "delegate_job", args: { action: "status", id } });
    return text;
  },
  result: ({ typed: id, tool }) => tool({ tool: "delegate_job", args: { action: "result", id } }),
  cancel: ({ typed: id, tool }) => tool({ tool: "delegate_job", args: { action: "cancel", id } }),
  diff: async ({ typed, host }) => `${await frontier.readDiff(typed, host)}`,
  apply: async ({ typed, host }) => ({
    text: describeApplied(await frontier.applyJob(typed, host)),
    outcome: "ok",
  }),
  undo: async ({ typed, host }) => ({
    text: describeApplied(await frontier.undoJob(typed, host)),
    outcome: "ok",
  }),
  usage: async ({ host }) => describeUsage(await frontier.readUsage(host)),
  async trust({ host, confirm }) {
    const { path, grants, trusted, grant } = await frontier.requestTrust(host);
    if (grants.length === 0) return `Nothing in ${path} needs trust.`;
    const question = `Trust ${path} until it changes? It asks for:\n${grants.join("\n")}`;
    const agreed = trusted || (await confirm(question));
    if (!agreed) return "Nothing was trusted. Outside interactive pi, run `frontier trust`.";
    grant();
    return "Trusted, until the file changes.";
  },
  async setup({ typed, host, confirm }) {
    const { flags } = splitFlags(typed, { apply: "switch", "apply-codex": "switch" });
    const apply = Boolean(flags.apply || flags["apply-codex"]);
    return describeSetup(await frontier.runSetup({ apply, confirm }, host));
  },
};

/** For each command that takes a job's id, which jobs it can take. */
const TAKES_JOB: Partial<Record<CommandName, (job: frontier.JobSummary) => boolean>> = {
  status: () => true,
  result: () => true,
  cancel: frontier.isActive,
  diff: (job) => Boolean(job.changes?.length),
  apply: (job) => Boolean(job.changes?.length) && !job.applied,
  undo: (job) => job.applied === true,
};

/** Runs a command that a person typed, with its progress above the editor. Esc cancels it. */
export async function runCommand(
  session: Session,
  ctx: ExtensionContext,
  name: CommandName,
  typed: string,
): Promise<void> {
  const { kit, closed } = session;
  const { ui, hasUI } = ctx;
  const cancel = new AbortController();
  const signal = AbortSignal.any([cancel.signal, closed]);
  const title = `/frontier:${name} ${typed}`.trim();
  const widget = crypto.randomUUID();
  const onUpdate = (text: string) => {
    if (closed.aborted) return;
    const progress = { title: `/frontier:${name} (esc to cancel)`, text };
    ui.setWidget(widget, (_, theme) => draw(kit, theme, progress));
  };
  const stopListening = ui.onTerminalInput((key) => {
    if (kit.matchesKey(key, "escape")) cancel.abort();
    // The key goes on to pi as well.
    return undefined;
  });
  session.declined = false;
  onUpdate("");
  const call: Call = {
    typed: typed.trim(),
    host: { ...toHost(session, ctx, signal), byPerson: true },
    tool: ({ tool, args, extra }) =>
      runTool(session, ctx, tool, args, { signal, onUpdate, extra, byPerson: true }),
    confirm: async (question) =>
      isInteractive(ctx) && ui.confirm("Frontier", frontier.toPlainText(question), { signal }),
  };
  const runAndShow = async () => {
    const result = await frontier
      .recoverApplies()
      .then(() => HANDLERS[name](call))
      .catch(frontier.toProblem);
    if (closed.aborted) return;
    stopListening();
    ui.setWidget(widget, undefined);
    if (typeof result === "object" && "text" in result) {
      // Print mode shows only what the model says.
      if (!hasUI) console.error(result.text);
      return tell(session, { ...result, title });
    }
    const message = typeof result === "string" ? result : result.message;
    const text = frontier.toPlainText(message).trimEnd();
    if (!hasUI) console.error(text);
    else if (typeof result === "object") ui.notify(text, "error");
    else ui.notify(isInteractive(ctx) ? paint(text, name, ctx) : text);
  };
  const done = runAndShow();
  // While a command is awaited, pi's editor drops what is typed.
  if (!isInteractive(ctx)) await done;
}

/** The jobs that a command can take, among those whose id starts as typed. */
export async function completeJobId(
  name: CommandName,
  typed: string,
  cwd: string,
): Promise<AutocompleteItem[]> {
  const takes = TAKES_JOB[name];
  if (!takes) return [];
  const jobs = await frontier.listJobs({ cwd }).catch(() => []);
  return jobs
    .filter((job) => job.jobId.startsWith(typed) && job.jobId !== typed && takes(job))
    .map(({ jobId, status, summary }) => ({
      value: jobId,
      label: jobId,
      description: frontier.toPlainText(`${status}: ${summary}`),
    }));
}

function paint(text: string, name: CommandName, { ui: { theme } }: ExtensionContext): string {
  return text.replace(/^.+$/gm, (line) => {
    if (name === "diff" && line.startsWith("+")) return theme.fg("toolDiffAdded", line);
    if (name === "diff" && line.startsWith("-")) return theme.fg("toolDiffRemoved", line);
    return theme.fg("text", line);
  });
}
