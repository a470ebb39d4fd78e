// The extension that a pi worker loads. pi has no sandbox, so its tools keep their definitions, and
// each thing that they do to a file or a shell is done by the runner.
import {
  createBashToolDefinition,
  createEditToolDefinition,
  createReadToolDefinition,
  createWriteToolDefinition,
  type ExtensionAPI,
  // biome-ignore lint/style/noRestrictedImports: only a pi worker loads this file
} from "@mariozechner/pi-coding-agent";
import type { ToolDefinition } from "../models/messages.ts";
import type { Call } from "../models/turns.ts";

/** What the runner passes in `FRONTIER_GUARD`. */
export interface GuardSetting {
  relay: string;
  cwd: string;
  /** pi's own `grep` downloads a program, so the worker gets ours. */
  grep: ToolDefinition;
}

/** What the guard asks of the runner: a file's bytes, in base64, or a tool's output. */
export type GuardQuestion = { path: string } | Pick<Call, "name" | "args">;
export type GuardAnswer = { text: string } | { refusal: string };

/** Registers the guarded tools. */
export default function guard(pi: ExtensionAPI): void {
  const { relay, cwd, grep }: GuardSetting = JSON.parse(`${process.env.FRONTIER_GUARD}`);
  const ask = async (question: GuardQuestion): Promise<string> => {
    const reply = await fetch(`${relay}/guard`, { method: "POST", body: JSON.stringify(question) });
    const answer = (await reply.json()) as GuardAnswer;
    if ("refusal" in answer) throw new Error(answer.refusal);
    return answer.text;
  };
  const runByRunner = (definition: { name: string }) => ({
    ...definition,
    execute: async (_id: string, args: Call["args"]) => {
      const text = await ask({ name: definition.name, args });
      return { content: [{ type: "text", text }] };
    },
  });
  const operations = {
    // A file that may not be read is refused when its bytes are asked for.
    access: async () => {},
    readFile: async (path: string) => Buffer.from(await ask({ path }), "base64"),
  };
  const tools = [
    createReadToolDefinition(cwd, { operations }),
    runByRunner(createBashToolDefinition(cwd)),
    // pi's own edit and write would change line ends and other bytes that the model did not name.
    runByRunner(createEditToolDefinition(cwd)),
    runByRunner(createWriteToolDefinition(cwd)),
    runByRunner(grep),
  ];
  for (const tool of tools) {
    // A model that edits and then tests in one turn means them in that order.
    const inOrder = { label: tool.name, ...tool, executionMode: "sequential" };
    pi.registerTool(inOrder as unknown as Parameters<ExtensionAPI["registerTool"]>[0]);
  }
}
