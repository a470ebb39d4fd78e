import { fileURLToPath } from "node:url";
import { formatExcerpt, toProblem } from "../../adapter/index.ts";
import { callTool } from "../../tools/call.ts";
import { TOOLS, type ToolName } from "../../tools/definitions.ts";
import { findCaller, findWaitMs, type HookNote, type Meta } from "./caller.ts";
import { LISTING } from "./listing.ts";
import * as mcp from "./sdk.ts";

interface Settings {
  /** Left out, the client's first root is used, else the server's own folder. */
  cwd: string | undefined;
  session: string;
  waitMs: number | undefined;
}

const PROGRESS_MS = 1000;

/**
 * The three tools as an MCP server. It is the SDK's low-level one, since `callTool` repairs what
 * validation would reject.
 */
export function createServer({ cwd, session, waitMs }: Settings): mcp.Server {
  const server = new mcp.Server(LISTING.serverInfo, { capabilities: LISTING.capabilities });
  const findFolder = async () => cwd ?? (await findRoot(server)) ?? process.cwd();
  server.setRequestHandler("tools/list", () => ({ tools: LISTING.tools }));
  server.setRequestHandler("tools/call", async ({ params }, context) => {
    const tool = params.name as ToolName;
    if (!Object.hasOwn(TOOLS, tool)) {
      throw new mcp.ProtocolError(mcp.INVALID_PARAMS, `No tool ${tool}.`);
    }
    const { _host, ...args } = params.arguments ?? {};
    const envelope: Record<string, { name?: string }> = context.mcpReq.envelope ?? {};
    const clientInfo = envelope[mcp.CLIENT_INFO_META_KEY] ?? server.getClientVersion();
    const name = clientInfo?.name ?? "";
    const signal =
      tool === "delegate" ? whenUserCancels(context.mcpReq.signal) : context.mcpReq.signal;
    try {
      const meta = (context.mcpReq._meta ?? {}) as Meta;
      const { extra, ...caller } = await findCaller(
        { name, findFolder, session },
        meta,
        _host as HookNote,
      );
      const options = { extra, waitMs: findWaitMs(name, waitMs), onUpdate: toProgress(context) };
      const { text, outcome } = await callTool(tool, args, { ...caller, signal }, options);
      return { content: [{ type: "text", text }], isError: outcome !== "ok" };
    } catch (error) {
      return { content: [{ type: "text", text: toProblem(error).message }], isError: true };
    }
  });
  return server;
}

async function findRoot(server: mcp.Server): Promise<string | undefined> {
  if (!server.getClientCapabilities()?.roots) return undefined;
  // Since the protocol's 2026 revision a server cannot ask, and the SDK rejects.
  const listed = await server.listRoots(undefined, { timeout: 5000 }).catch(() => undefined);
  const root = listed?.roots.find(({ uri }) => uri.startsWith("file:"));
  return root && fileURLToPath(root.uri);
}

/**
 * A job outlives a closed connection, whose reason is an error, and a client's time limit. Any
 * other cancel stops it.
 */
function whenUserCancels(call: AbortSignal): AbortSignal {
  const job = new AbortController();
  const decide = () => {
    const isDisconnected = call.reason?.name === "SdkError";
    const timedOut = /timed? ?out/i.test(call.reason);
    if (!isDisconnected && !timedOut) job.abort();
  };
  if (call.aborted) decide();
  else call.addEventListener("abort", decide);
  return job.signal;
}

function toProgress({
  mcpReq: { _meta, signal, notify },
}: mcp.ServerContext): ((text: string) => void) | undefined {
  const progressToken = _meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let progress = 0;
  let sentAt = 0;
  return (text) => {
    if (signal.aborted || Date.now() - sentAt < PROGRESS_MS) return;
    sentAt = Date.now();
    progress += 1;
    const params = { progressToken, progress, message: formatExcerpt(text.slice(-300), 300) };
    // A client that has gone needs no progress.
    notify({ method: "notifications/progress", params }).catch(() => {});
  };
}
