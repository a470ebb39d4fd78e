// Carries what the user typed past the model to the tool call, so that it arrives to the letter.
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../adapter/index.ts";
import type { TypedRequest } from "../../tools/typed-request.ts";

type KeptRequest = TypedRequest & { prompt: string };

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
  const isCurrent = kept.prompt === prompt;
  // The model may call another tool first, and then the request waits for its own.
  if (isCurrent && kept.tool !== tool) return undefined;
  rmSync(path, { force: true });
  return isCurrent ? kept : undefined;
}

function requestPath(session: string): string {
  return join(`${process.env.CLAUDE_PLUGIN_DATA}`, `request-${sha256(session).slice(0, 16)}.json`);
}
