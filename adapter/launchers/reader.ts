import { existsSync } from "node:fs";
import { FrontierError, hasCode, toProblem } from "../base/errors.ts";
import { commandTimeoutMs, describeCommand } from "../digest/output.ts";
import type { Run } from "../jobs/plan.ts";
import type { Tool } from "../models/chat.ts";
import { isSandboxInstalled } from "../sandbox/probe.ts";
import { systemPromptFor, type Workbench, type Worker } from "./worker.ts";

const tool = (name: string, parameter: string, description: string): Tool => ({
  name,
  description,
  parameters: {
    type: "object",
    properties: { [parameter]: { type: "string" } },
    required: [parameter],
  },
});

const READ = tool("read", "path", "Read a file, or list a folder. path:40-90 gives those lines.");
const GREP = tool("grep", "pattern", "Search all files for one word or a regex.");
const RUN = tool("run", "command", "Run a shell command. No network.");

/** The built-in harness: `read`, `grep`, and `run` where there is a sandbox. It starts no process of its own. */
export function startReader(run: Run, workbench: Workbench, supportsTools = true): Worker {
  const { signal } = run;
  if (!supportsTools)
    run.note(`${run.backend.model.id} cannot call tools, so it saw only the attachments.`);
  return {
    systemPrompt: systemPromptFor(workbench),
    tools: supportsTools ? [READ, GREP, ...(hasShell(run) ? [RUN] : [])] : [],
    run: async (name, args, budgetTokens) => {
      const scope = {
        reach: workbench.reach,
        attachments: run.allAttachments,
        budgetTokens,
        signal,
      };
      const path =
        typeof args.path === "string" && args.path
          ? unroot(args.path, workbench.reach.cwd)
          : undefined;
      try {
        if (name === READ.name)
          return await (await import("../worker/tools/read.ts")).readPage(path ?? ".", scope);
        if (name === GREP.name)
          return await (await import("../worker/tools/grep.ts")).grepFiles(`${args.pattern}`, {
            ...scope,
            path,
          });
        return await runCommand(run, workbench, `${args.command}`, budgetTokens);
      } catch (error) {
        signal.throwIfAborted();
        if (error instanceof FrontierError || hasCode(error, "EACCES", "EISDIR", "ENOENT"))
          return toProblem(error).message;
        throw error;
      }
    },
  };
}

/** Small models write `/src/a.js` for the project's `src/a.js`. */
function unroot(path: string, cwd: string): string {
  const file = path.replace(/:[\d-]+$/, "");
  return path.startsWith("/") && !existsSync(file) && existsSync(cwd + file) ? `.${path}` : path;
}

function hasShell(run: Run): boolean {
  if (!run.config.worker.sandbox)
    run.note("The worker had no shell, because worker.sandbox is off.");
  else if (!isSandboxInstalled())
    run.note("The worker had no shell, because there is no sandbox. On Linux, install bubblewrap.");
  else return true;
  return false;
}

async function runCommand(
  run: Run,
  workbench: Workbench,
  command: string,
  budgetTokens: number,
): Promise<string> {
  const probe = await (await import("../sandbox/probe.ts")).probeSandbox();
  if (!probe.works) {
    run.note(`The worker had no shell: ${probe.reason}`);
    return "There is no shell here. Use the other tools.";
  }
  const { runSandboxed } = await import("../sandbox/run.ts");
  const limits = { signal: run.signal, timeoutMs: commandTimeoutMs(run) };
  return describeCommand(
    await runSandboxed(command, workbench.confinement(), limits),
    budgetTokens,
  );
}
