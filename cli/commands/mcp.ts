import { randomUUID } from "node:crypto";
import { FrontierError, skipWasmOptimiser } from "../../adapter/index.ts";
import type { Command } from "../call.ts";
import { serveStdio } from "../mcp/sdk.ts";
import { createServer } from "../mcp/server.ts";

/** `frontier mcp`. It serves until the client goes. */
export const runMcp: Command = ({ flags: { cwd, "wait-ms": wait }, host }) => {
  if (wait !== undefined && !/^\d+$/.test(wait)) {
    throw new FrontierError(
      "bad_usage",
      `--wait-ms is "${wait}", but must be a whole number of milliseconds.`,
    );
  }
  skipWasmOptimiser();
  const session = host.session || `mcp-${randomUUID()}`;
  const waitMs = wait ? Number(wait) : undefined;
  const server = serveStdio(() => createServer({ cwd: cwd && host.cwd, session, waitMs }));
  const leave = () => {
    void server.close();
    // A consult gets a moment to settle in the ledger. Jobs have their own processes, and carry on.
    setTimeout(() => process.exit(), 1000).unref();
  };
  process.stdin.once("close", leave);
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, leave);
  return {};
};
