import type { ExtensionAPI } from "@mariozechner/pi-coding-agent";
import { TOOLS } from "../tools/definitions.ts";

const REPEATS = 3;
const HINT =
  `This has failed the same way ${REPEATS} times. ` +
  "Call consult_advisor with the error and what you tried.";

/**
 * Small models ask too late, so a call that keeps failing in the same way gets one hint, on its
 * result.
 */
export function addHints(pi: ExtensionAPI): void {
  const failures = new Map<string, { output: string; count: number }>();
  let advisorAnswers = true;
  pi.on("tool_result", ({ toolName, input, content, details, isError }) => {
    if (toolName === "consult_advisor") {
      advisorAnswers = (details as { outcome?: string })?.outcome === "ok";
    }
    if (toolName in TOOLS || (!isError && failures.size === 0)) return;
    const call = JSON.stringify([toolName, input]);
    if (!isError) {
      failures.delete(call);
      return;
    }
    // Timings and process ids differ from run to run.
    const output = JSON.stringify(content).replace(/[\d.]+/g, "0");
    const earlier = failures.get(call);
    const count = earlier?.output === output ? earlier.count + 1 : 1;
    failures.set(call, { output, count });
    if (count !== REPEATS || !advisorAnswers) return;
    if (!pi.getActiveTools().includes("consult_advisor")) return;
    return { content: [...content, { type: "text", text: HINT }] };
  });
}
