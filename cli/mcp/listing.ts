import manifest from "../../package.json" with { type: "json" };
import { TOOLS, type ToolName } from "../../tools/definitions.ts";

const ANNOTATIONS = {
  consult_advisor: { readOnlyHint: true, openWorldHint: true },
  // A write job's patch can overwrite and delete, and the backend may be somebody else's.
  delegate: { readOnlyHint: false, destructiveHint: true, openWorldHint: true },
  delegate_job: {
    readOnlyHint: false,
    destructiveHint: true,
    idempotentHint: true,
    openWorldHint: false,
  },
};

/**
 * All that a client learns before its first call. The plugin keeps a copy, so that a handshake
 * never waits.
 */
export const LISTING = {
  serverInfo: { name: "frontier", version: manifest.version },
  // The experimental one makes Codex send its folder and its permissions with each call.
  capabilities: { tools: {}, experimental: { "codex/sandbox-state-meta": {} } },
  tools: Object.entries(TOOLS).map(([name, { description, parameters }]) => ({
    name,
    description,
    inputSchema: JSON.parse(JSON.stringify(parameters)),
    annotations: ANNOTATIONS[name as ToolName],
  })),
};
