// For tests that call the library in their own process.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { makeFolder } from "./folders.ts";
import { startScriptedServer } from "./scripted-server.ts";

/** Gives this test its own state folder, config and variables, and returns a host in a new workspace. */
export function useInstallation({ config = {}, env = {}, files = {} } = {}) {
  const state = makeFolder();
  writeFileSync(join(state, "config.json"), JSON.stringify(config));
  for (const [name, value] of Object.entries({ FRONTIER_HOME: state, ...env }))
    vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  return { cwd: makeFolder(files), state };
}

/** The variables that send each provider's requests to a scripted server. */
export function advisorEnv(anthropic, openai = anthropic) {
  return {
    ANTHROPIC_API_KEY: "dummy-anthropic-key",
    ANTHROPIC_BASE_URL: anthropic.origin,
    OPENAI_API_KEY: "dummy-openai-key",
    OPENAI_BASE_URL: openai.origin,
  };
}

/** A server of ours that has just stopped, so that its port refuses connections. */
export async function stoppedServer() {
  const server = await startScriptedServer([]);
  server.close();
  return server;
}
