/** The commands that a job's result may suggest. A host can show them in its own spelling. */
export const SUGGESTED = ["result", "diff", "apply", "undo"] as const;

/** A suggested command as it is typed in a shell, between backticks. */
export function suggest(command: (typeof SUGGESTED)[number], jobId: string): string {
  const flags = command === "result" ? " --wait" : "";
  return `\`frontier ${command} ${jobId}${flags}\``;
}
