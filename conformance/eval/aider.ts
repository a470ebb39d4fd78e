import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { CACHE, run } from "../live/programs.ts";
import { ROOT } from "../support/programs.ts";
import type { Arm, Report } from "./arm.ts";
import { inNewFolder, type Task, writeFiles } from "./task.ts";

const VERSION = "0.86.2";

/**
 * Gives a fix to Aider, with the server, window, attempts and time limit of the arm's config, or
 * else Frontier's defaults. What Aider prints is kept in the arm's folder.
 */
export async function runAider(arm: Arm, task: Task, workspace: string): Promise<Report> {
  if (!("check" in task)) throw new Error(`The aider arm does only fixes, and ${task.id} is none.`);
  const { baseUrl, defaultModel, contextWindow = 8192, worker = {} } = arm.config;
  const { attempts = 3, timeoutMs = 600_000 } = worker;
  const python = await getAiderPython();
  const apiBase = new URL("/v1", baseUrl).href;
  // Aider ends normally when its server is down, which would be scored as a wrong answer.
  const [firstModel] = await listModels(apiBase);
  if (!firstModel) throw new Error(`The aider arm cannot run: ${baseUrl} lists no model.`);
  const model = `openai/${defaultModel ?? firstModel}`;

  return inNewFolder(async (home) => {
    // Aider would download a list of models if it were not told about this one.
    const facts = { max_input_tokens: contextWindow, litellm_provider: "openai", mode: "chat" };
    writeFileSync(join(home, ".aider.model.metadata.json"), JSON.stringify({ [model]: facts }));
    const flags = [
      ...["--model", model, "--edit-format", "whole"],
      ...["--test-cmd", task.check, "--auto-test", "--yes-always"],
      // Each of these three would spend tokens that do nothing for a fix of one given file.
      ...["--map-tokens", "0"],
      ...["--max-chat-history-tokens", `${contextWindow}`],
      "--no-auto-commits",
      ...["--no-analytics", "--no-check-update", "--no-show-release-notes", "--no-detect-urls"],
      ...["--no-show-model-warnings", "--no-gitignore", "--no-pretty", "--no-fancy-input"],
    ];
    const job = {
      flags,
      prompt: task.prompt,
      editable: Object.keys(task.solution),
      readOnly: task.attach.filter((path) => !(path in task.solution)),
      attempts,
      confine: [join(ROOT, "node_modules/.bin/tsx"), join(ROOT, "conformance/eval/confine.ts")],
    };
    const env = {
      PATH: process.env.PATH,
      HOME: home,
      LANG: "C.UTF-8",
      OPENAI_API_BASE: apiBase,
      OPENAI_API_KEY: "dummy-key",
      // Without this, Aider's client library downloads a price list as it starts.
      LITELLM_LOCAL_MODEL_COST_MAP: "True",
    };
    const args = ["-u", join(ROOT, "conformance/eval/drive-aider.py"), JSON.stringify(job)];
    const { all, failed, timedOut, durationMs } = await execa(python, args, {
      cwd: workspace,
      env,
      extendEnv: false,
      stdin: "ignore",
      all: true,
      timeout: timeoutMs,
      reject: false,
    });
    writeFiles(arm.home, { [`output/${task.id}.txt`]: all });
    if (failed && !timedOut) throw new Error(`The aider arm cannot run ${task.id}:\n${all}`);
    return { seconds: durationMs / 1000, timedOut, said: "" };
  });
}

/** The Python of Aider's own environment, which is installed from PyPI on first use. */
async function getAiderPython(): Promise<string> {
  const bin = join(CACHE, "aider", "bin");
  if (!existsSync(join(bin, "aider"))) {
    await run("python3", ["-m", "venv", join(CACHE, "aider")]);
    await run(join(bin, "pip"), ["install", "-q", `aider-chat==${VERSION}`]);
  }
  return join(bin, "python");
}

async function listModels(apiBase: string): Promise<string[]> {
  // A server that cannot be reached has no models to offer.
  const response = await fetch(`${apiBase}/models`).catch(() => undefined);
  if (!response?.ok) return [];
  const { data } = await response.json();
  return (data ?? []).map(({ id }) => id);
}
