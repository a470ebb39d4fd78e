import { realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { stringify } from "smol-toml";
import { FrontierError } from "../base/errors.ts";
import { formatExcerpt, quoteForShell } from "../base/format.ts";
import { commandTimeoutMs, describeCommand, relevantOutput } from "../digest/output.ts";
import type { Run } from "../jobs/plan.ts";
import { scratchFolder } from "../jobs/store.ts";
import type { Tool } from "../models/chat.ts";
import { codexPermissions } from "../sandbox/codex-profile.ts";
import { commandPath, workerEnvironment } from "../sandbox/environment.ts";
import { writePrivate } from "../state/files.ts";
import { type Dialect, startOutsideWorker, textOf, toCopy } from "./outside-worker.ts";
import { openRelay } from "./relay.ts";
import { supervise } from "./supervise.ts";
import { systemPromptFor, type Workbench, type Worker } from "./worker.ts";

interface ResponsesRequest {
  input?: { type?: string; call_id?: string; output?: string | { text?: string }[] }[];
}

// Codex's own schema also offers escalation, a terminal and a choice of shell. Nothing but `cmd` is ever passed on.
const EXEC: Tool = {
  name: "exec_command",
  description: "Run a shell command. No network.",
  parameters: { type: "object", properties: { cmd: { type: "string" } }, required: ["cmd"] },
};

// Only the relay speaks Codex's API, so Codex works on any backend that has Chat Completions.
const RESPONSES: Dialect<ResponsesRequest> = {
  toolsIn: () => [EXEC],
  toEvents: ({ id, ...call }) => [
    {
      type: "response.output_item.done",
      item: { type: "function_call", id, call_id: id, ...call },
    },
    { type: "response.completed", response: { id } },
  ],
  outputIn: ({ input = [] }, callId) =>
    textOf(input.findLast((item) => item.call_id === callId)?.output),
};

const HOW_TO_EDIT =
  " To edit, run: apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: a.js\n@@\n-old line\n+new line\n*** End Patch\nEOF";
const DAY_MS = 86_400_000;
const PROBE_MS = 30_000;
const OUTPUT_TOKENS = 64_000;

/** The user's Codex, with a private `CODEX_HOME` whose one provider is the relay. Its own sandbox runs under our rules. */
export async function startCodex(
  run: Run,
  workbench: Workbench,
  contextWindow: number,
): Promise<Worker> {
  const confinement = workbench.confinement();
  const home = join(scratchFolder(run.job.jobId), "codex");
  const env: Record<string, string> = { ...workerEnvironment(confinement), CODEX_HOME: home };
  const permissions = await codexPermissions(confinement, installFolder(run.program));
  const writeConfig = (more: object) =>
    writePrivate(join(home, "config.toml"), stringify({ ...more, ...permissions }));
  writeConfig({});
  await probeCodexSandbox(run, confinement.cwd, env);

  const relay = await openRelay<ResponsesRequest>();
  writeConfig({
    model: "worker",
    model_provider: "frontier",
    model_context_window: contextWindow,
    model_auto_compact_token_limit: Number.MAX_SAFE_INTEGER,
    tool_output_token_limit: 2 * OUTPUT_TOKENS,
    project_doc_max_bytes: 0,
    approval_policy: "never",
    web_search: "disabled",
    analytics: { enabled: false },
    agents: { enabled: false },
    skills: { include_instructions: false },
    tools: { experimental_request_user_input: { enabled: false } },
    features: {
      plugins: false,
      goals: false,
      view_image: false,
      unbounded_connection_retries: false,
    },
    model_providers: {
      frontier: {
        name: "frontier",
        base_url: relay.baseUrl,
        request_max_retries: 0,
        stream_max_retries: 0,
        stream_idle_timeout_ms: DAY_MS,
      },
    },
  });
  const args = ["exec", "--ephemeral", "--skip-git-repo-check", "-C", confinement.cwd, "-"];
  const codex = await startOutsideWorker(run, relay, RESPONSES, {
    args,
    cwd: confinement.cwd,
    env,
  });
  // Not in Codex's config: it looks for its sandbox on that PATH.
  const path = commandPath(confinement);
  const activate = path === env.PATH ? "" : `PATH=${quoteForShell(path)}:$PATH; `;
  return {
    ...codex,
    systemPrompt: systemPromptFor(workbench) + (workbench.copy ? HOW_TO_EDIT : ""),
    run: (_, { cmd }, budgetTokens) => {
      const inCopy = (path: string) => toCopy(run, workbench, path);
      const command = `${cmd}`.replace(/(?<=^\*\*\* (?:\w+ File|Move to): )\/.*/gm, inCopy);
      // Codex knows a patch by the command's first word.
      return runToEnd(
        run,
        codex,
        /^\s*apply_patch\b/.test(command) ? command : activate + command,
        budgetTokens,
      );
    },
  };
}

/** Codex hands back a command that takes a while. The runner waits for it, so that the model spends no turn on that. */
async function runToEnd(
  run: Run,
  codex: Pick<Worker, "run">,
  cmd: string,
  budgetTokens: number,
): Promise<string> {
  const stopAt = Date.now() + commandTimeoutMs(run);
  const limits = () => ({
    max_output_tokens: OUTPUT_TOKENS,
    yield_time_ms: Math.max(0, stopAt - Date.now()),
  });
  let reply = await codex.run(EXEC.name, { cmd, ...limits() }, budgetTokens);
  for (let output = "", timedOut = false; ; ) {
    const [head = ""] = /^(Chunk ID|Wall time):.*?\nOutput:\n/s.exec(reply) ?? [];
    output += reply.slice(head.length);
    const [, state, number] = /(code|session ID) (-?\d+)/.exec(head) ?? [];
    // A patch, or a command that Codex would not run.
    if (!state) return relevantOutput(output, budgetTokens);
    if (state === "code" || timedOut)
      return describeCommand({ output, exitCode: Number(number), timedOut }, budgetTokens);
    timedOut = Date.now() >= stopAt;
    const chars = timedOut ? "\x03" : "";
    reply = await codex.run(
      "write_stdin",
      { session_id: Number(number), chars, ...limits() },
      budgetTokens,
    );
  }
}

/** Where Codex cannot start its sandbox, every command fails and it still reports success. */
async function probeCodexSandbox(
  run: Run,
  cwd: string,
  env: Record<string, string>,
): Promise<void> {
  const probe = supervise(run, { args: ["sandbox", "-P", "worker", "--", "true"], cwd, env });
  await Promise.race([probe.ended, sleep(PROBE_MS, undefined, { ref: false })]);
  await probe.stop();
  run.signal.throwIfAborted();
  if (!probe.said().endsWith("exit code 0")) {
    throw new FrontierError(
      "no_sandbox",
      `Codex cannot start its sandbox here (${formatExcerpt(probe.said() || "no reply", 300)}). Use the pi or reader harness, or run \`frontier setup\`.`,
    );
  }
}

/** The folder that holds Codex's own programs: for an npm install, its scope, since the binary is in a sibling package. */
function installFolder(program: string[]): string {
  const entry = realpathSync(program.at(-1) ?? "");
  return /^.*node_modules[\\/]@openai/.exec(entry)?.[0] ?? dirname(entry);
}
