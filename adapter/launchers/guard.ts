// The extension that a pi worker loads. It gives pi's own file tools the job's folder, and lets them touch a path
// only after the runner has passed it. The check sits in their I/O, so it sees the path that pi really resolved.
import { access, mkdir, readFile, writeFile } from "node:fs/promises";
import {
  createEditToolDefinition,
  createReadToolDefinition,
  createWriteToolDefinition,
  type ExtensionAPI,
  // biome-ignore lint/style/noRestrictedImports: this file runs inside a pi worker, and nothing imports it
} from "@mariozechner/pi-coding-agent";
import { applyEdits, type Edit } from "../worker/tools/edits.ts";

/** Registers the guarded tools. */
export default function guard(pi: ExtensionAPI): void {
  const { FRONTIER_RELAY: relay, FRONTIER_CWD: cwd = "" } = process.env;
  const pass = async (path: string, write: boolean): Promise<string> => {
    const reply = await fetch(`${relay}/guard`, {
      method: "POST",
      body: JSON.stringify({ path, write }),
    });
    const verdict = (await reply.json()) as { path: string } | { refusal: string };
    if ("refusal" in verdict) throw new Error(verdict.refusal);
    return verdict.path;
  };
  const operations = {
    access: async (path: string) => access(await pass(path, false)),
    readFile: async (path: string) => readFile(await pass(path, false)),
    writeFile: async (path: string, content: string) => writeFile(await pass(path, true), content),
    mkdir: async (path: string) => void (await mkdir(await pass(path, true), { recursive: true })),
  };
  const tools = [
    { ...createReadToolDefinition(cwd, { operations }), description: "Read a file." },
    {
      ...createEditToolDefinition(cwd),
      description: "Replace exact, unique pieces of text in a file.",
      execute: async (_: string, { path, edits }: { path: string; edits: Edit[] }) => {
        const file = await pass(path, true);
        await writeFile(file, applyEdits(await readFile(file), edits));
        return { content: [{ type: "text", text: `Edited ${path}.` }], details: undefined };
      },
    },
    {
      ...createWriteToolDefinition(cwd, { operations }),
      description: "Create or overwrite a file.",
    },
  ];
  for (const tool of tools) pi.registerTool(tool as Parameters<ExtensionAPI["registerTool"]>[0]);
}
