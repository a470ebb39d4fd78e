import { join } from "node:path";
import { toProblem } from "../base/errors.ts";
import { bundledProgram } from "../base/programs.ts";
import { fittingLength } from "../digest/tokens.ts";
import type { ToolDefinition } from "../models/messages.ts";
import type { Call, Loop, Tool, Turn } from "../models/turns.ts";
import { workerEnvironment } from "../sandbox/environment.ts";
import { makePrivateFolder, writePrivate } from "../state/files.ts";
import { type AgentSetting, type Content, type Dialect, startAgent, textOf } from "./agent.ts";
import type { GuardAnswer, GuardQuestion } from "./guard.ts";
import { openRelay } from "./relay.ts";

interface PiSetting extends AgentSetting {
  /** What pi's `grep`, `bash`, `edit` and `write` do. It is offered only those that are here. */
  tools: Tool[];
  /** The bytes for pi's `read`. Throws for a file that the worker may not read. */
  readBytes: (path: string) => Buffer;
}

interface ChatRequest {
  tools?: { function: ToolDefinition }[];
  messages?: { role?: string; tool_call_id?: string; content?: Content }[];
}

/** No session, extension, skill, prompt template, context file or theme of anyone's is loaded. */
const ISOLATED = ["--no-session", "-ne", "-ns", "-np", "-nc", "--no-themes"];

/** Starts the user's pi, with a private agent folder and our guard. */
export async function startPi(setting: PiSetting): Promise<Loop> {
  const { confinement, tools } = setting;
  let pageTokens = 0;
  const relay = await openRelay<ChatRequest>((question) =>
    answerGuard(question as GuardQuestion, setting, pageTokens),
  );
  // In the project's own folder, pi would obey a `.pi/settings.json`.
  const folder = makePrivateFolder(join(confinement.scratch, "..", "pi"));
  writeSettings(folder, relay.baseUrl, setting.contextWindow);
  const grep = tools.find(({ name }) => name === "grep");
  const env = {
    ...workerEnvironment(confinement),
    PI_CODING_AGENT_DIR: folder,
    PI_OFFLINE: "1",
    FRONTIER_GUARD: JSON.stringify({ relay: relay.baseUrl, cwd: confinement.cwd, grep }),
  };
  const toolNames = ["read", ...tools.map(({ name }) => name)];
  const args = [
    ...["--provider", "frontier", "--model", "worker"],
    ...ISOLATED,
    ...["-e", bundledProgram("guard"), "--tools", toolNames.join(","), "-p"],
  ];

  const dialect: Dialect<ChatRequest> = {
    // pi's prompt names its current folder, which for its tools is the project's.
    instructionsIn: ({ messages = [] }) =>
      textOf(messages[0]?.content).replaceAll(folder, () => confinement.cwd),
    toolsIn: ({ tools = [] }) => tools.map((tool) => tool.function),
    outputIn: ({ messages = [] }, call, roomTokens) => {
      const output = textOf(messages.findLast((item) => item.tool_call_id === call.id)?.content);
      return call.name === "read" ? toPage(output, call, roomTokens) : output;
    },
    toEvents: (turn) => {
      ({ pageTokens } = turn);
      return toChunks(turn);
    },
  };
  return startAgent({ ...setting, name: "pi", args, cwd: folder, env }, relay, dialect);
}

function writeSettings(folder: string, baseUrl: string, contextWindow: number): void {
  const models = [{ id: "worker", contextWindow }];
  const frontier = { baseUrl, api: "openai-completions", apiKey: "none", models };
  writePrivate(join(folder, "models.json"), JSON.stringify({ providers: { frontier } }));
  // The relay fits the window and tries again, for every harness alike.
  const settings = { compaction: { enabled: false }, retry: { enabled: false } };
  writePrivate(join(folder, "settings.json"), JSON.stringify(settings));
}

async function answerGuard(
  question: GuardQuestion,
  { tools, readBytes }: PiSetting,
  pageTokens: number,
): Promise<GuardAnswer> {
  try {
    if ("path" in question) return { text: readBytes(question.path).toString("base64") };
    const tool = tools.find(({ name }) => name === question.name);
    if (!tool) return { refusal: `This job has no ${question.name}.` };
    return { text: await tool.run(question.args, pageTokens) };
  } catch (error) {
    return { refusal: toProblem(error).message };
  }
}

function toChunks({ text, calls }: Turn): object[] {
  const tool_calls = calls.map((call, index) => ({
    index,
    id: call.id,
    type: "function",
    function: { name: call.name, arguments: JSON.stringify(keepingAtSign(call)) },
  }));
  const delta = { role: "assistant", content: text, tool_calls };
  const finish_reason = calls.length > 0 ? "tool_calls" : "stop";
  return [
    { choices: [{ index: 0, delta }] },
    { choices: [{ index: 0, delta: {}, finish_reason }] },
  ];
}

/** pi's `read` takes a leading `@` off a path, but a folder such as `@types` needs it. */
function keepingAtSign({ name, args }: Call): Call["args"] {
  const hasAtSign = name === "read" && `${args.path}`.startsWith("@");
  return hasAtSign ? { ...args, path: `./${args.path}` } : args;
}

/** pi reads up to 50 KB at a time, whatever the window. This keeps the whole lines that fit. */
function toPage(output: string, { args }: Call, roomTokens: number): string {
  const length = fittingLength(output, roomTokens);
  if (length === output.length) return output;
  const page = output.slice(0, output.lastIndexOf("\n", length) + 1 || length).replace(/\n$/, "");
  const next = (Number(args.offset) || 1) + page.split("\n").length;
  return `${page}\n\n[Cut to fit the window. Use offset=${next} to continue.]`;
}
