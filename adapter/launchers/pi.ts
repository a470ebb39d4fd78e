import { join, resolve } from "node:path";
import { Refusal, toProblem } from "../base/errors.ts";
import { bundledProgram } from "../base/programs.ts";
import { resolvePath } from "../files/paths.ts";
import type { Run } from "../jobs/plan.ts";
import { scratchFolder } from "../jobs/store.ts";
import type { Tool } from "../models/chat.ts";
import { workerEnvironment } from "../sandbox/environment.ts";
import { makePrivateFolder, writePrivate } from "../state/files.ts";
import { type Dialect, startOutsideWorker, textOf, toCopy } from "./outside-worker.ts";
import { startReader } from "./reader.ts";
import { openRelay } from "./relay.ts";
import type { Workbench, Worker } from "./worker.ts";

interface ChatRequest {
  tools?: { function: Tool }[];
  messages?: { tool_call_id?: string; content?: string | { text?: string }[] }[];
}

const CHAT: Dialect<ChatRequest> = {
  toolsIn: ({ tools = [] }) => tools.map((tool) => withoutParameterText(tool.function)),
  toEvents: ({ id, ...call }) => [
    {
      choices: [
        {
          index: 0,
          delta: {
            role: "assistant",
            tool_calls: [{ index: 0, id, type: "function", function: call }],
          },
        },
      ],
    },
    { choices: [{ index: 0, delta: {}, finish_reason: "tool_calls" }] },
  ],
  outputIn: ({ messages = [] }, callId) =>
    textOf(messages.findLast((message) => message.tool_call_id === callId)?.content),
};

/** The user's pi, with a private agent folder and our guard. It has no sandbox or `rg`, so `bash` and `grep` are ours. */
export async function startPi(
  run: Run,
  workbench: Workbench,
  contextWindow: number,
): Promise<Worker> {
  const relay = await openRelay<ChatRequest>((question) => guardPath(workbench, question));
  const agentFolder = makePrivateFolder(join(scratchFolder(run.job.jobId), "pi"));
  const provider = {
    baseUrl: relay.baseUrl,
    api: "openai-completions",
    apiKey: "none",
    models: [{ id: "worker", contextWindow }],
  };
  writePrivate(
    join(agentFolder, "models.json"),
    JSON.stringify({ providers: { frontier: provider } }),
  );
  writePrivate(
    join(agentFolder, "settings.json"),
    JSON.stringify({ compaction: { enabled: false }, retry: { enabled: false } }),
  );
  const isolated = [
    "--no-session",
    "-ne",
    "-ns",
    "-np",
    "-nc",
    "--no-themes",
    "-e",
    bundledProgram("guard"),
  ];
  const pi = await startOutsideWorker(run, relay, CHAT, {
    args: [
      "--provider",
      "frontier",
      "--model",
      "worker",
      ...isolated,
      "--tools",
      workbench.copy ? "read,edit,write" : "read",
      "-p",
    ],
    // Not the project's folder, where pi would obey a `.pi/settings.json`.
    cwd: agentFolder,
    env: {
      ...workerEnvironment(workbench.confinement()),
      PI_CODING_AGENT_DIR: agentFolder,
      PI_OFFLINE: "1",
      FRONTIER_RELAY: relay.baseUrl,
      FRONTIER_CWD: workbench.reach.cwd,
    },
  });
  const reader = startReader(run, workbench);
  const ours = reader.tools
    .filter(({ name }) => name !== "read")
    .map((tool) => (tool.name === "run" ? { ...tool, name: "bash" } : tool));
  return {
    systemPrompt: reader.systemPrompt,
    tools: [...pi.tools, ...ours],
    stop: pi.stop,
    run: async (name, args, budgetTokens) => {
      const path = toCopy(run, workbench, `${args.path ?? ""}`);
      if (ours.some((tool) => tool.name === name))
        return reader.run(name, { ...args, path }, budgetTokens);
      // Piped input has a name but no such path. pi would take a leading `@` off a relative one.
      const real = run.allAttachments.find(
        (file) => file.name === "stdin" && path === file.name,
      )?.path;
      const whole = real ?? (path.startsWith("~") ? path : resolve(workbench.reach.cwd, path));
      const output = await pi.run(name, { ...args, path: whole }, budgetTokens);
      return output.replaceAll(`${workbench.reach.cwd}/`, "");
    },
  };
}

/** A tool without the prose on its parameters, whose names say enough. It is paid for on every turn. */
function withoutParameterText({ name, description, parameters }: Tool): Tool {
  const bare = JSON.stringify(parameters, (key, value) =>
    key === "description" || key === "additionalProperties" ? undefined : value,
  );
  return { name, description, parameters: JSON.parse(bare) };
}

function guardPath(
  { reach, copy }: Workbench,
  { path, write }: { path?: string; write?: boolean },
): object {
  try {
    if (write && !copy) throw new Refusal("bad_call", "This job is read-only.");
    return {
      path: resolvePath(`${path}`, write && copy ? { cwd: reach.cwd, roots: [copy] } : reach),
    };
  } catch (error) {
    return { refusal: toProblem(error).message };
  }
}
