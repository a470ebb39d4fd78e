// Carries what the user typed past the model to the tool call, so that it arrives to the letter.
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../adapter/index.ts";
import type { readTypedRequest } from "../../tools/typed-request.ts";

type KeptRequest = ReturnType<typeof readTypedRequest> & { prompt: string };

/** Keeps a `/frontier:delegate` or `/frontier:consult` for the call that follows. */
export function keepRequest(session: string, request: KeptRequest): void {
  writeFileSync(requestPath(session), JSON.stringify(request), { mode: 0o600 });
}

/** The request kept for this prompt and tool, once. */
export function takeRequest(
  session: string,
  prompt: string,
  tool: string | undefined,
): KeptRequest | undefined {
  const path = requestPath(session);
  if (!existsSync(path)) return undefined;
  const kept: KeptRequest = JSON.parse(readFileSync(path, "utf8"));
  if (kept.prompt === prompt && kept.tool !== tool) return undefined;
  rmSync(path, { force: true });
  return kept.prompt === prompt ? kept : undefined;
}

function requestPath(session: string): string {
  return join(`${process.env.CLAUDE_PLUGIN_DATA}`, `request-${sha256(session).slice(0, 16)}.json`);
}
