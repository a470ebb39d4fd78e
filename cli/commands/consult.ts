import { consult, skipWasmOptimiser } from "../../adapter/index.ts";
import { describeAdvice } from "../../tools/results.ts";
import type { Command } from "../call.ts";
import { withModelCall } from "../input.ts";
import { notDone, showProgress } from "../output.ts";

/** `frontier consult`. Only whole advice reaches stdout, since a broken stream is not an answer. */
export const runConsult: Command = (call) =>
  withModelCall(call, async ({ text: question, piped, host }) => {
    const { context, file: files, "system-prompt": systemPrompt } = call.flags;
    skipWasmOptimiser();
    const onText = (text: string) => showProgress(`advice: ${text.slice(-60)}`);
    const advice = await consult(
      { question, context, files, piped, systemPrompt, onText },
      host,
    ).finally(() => showProgress(""));
    if (advice.status !== "ok") return notDone(advice);
    const { body, facts } = describeAdvice(advice);
    return { text: body, aside: `[${facts}]`, json: advice };
  });
