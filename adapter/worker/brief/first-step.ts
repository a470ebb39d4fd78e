/**
 * The line that ends a new question. A small model acts on a task's last line. Told the same in the
 * system prompt, it only talks about calling a tool.
 */
export function firstStep(task: string, hasAttachments: boolean, toolNames: string[]): string {
  // An order, such as to run the tests, names its own first step. Codex has only a shell.
  if (!task.trimEnd().endsWith("?") || !toolNames.includes("grep")) return "";
  if (hasAttachments) return "\n\nNext: answer in plain words, if the lines above are enough.";
  // No search can tell what a program does when it runs.
  const isAboutRunning =
    /\b(pass|fail|build|compil|lint|run|work|crash|green|brok|chang|commit|diff|branch|test)\w*/i;
  const hasShell = toolNames.includes("run") || toolNames.includes("bash");
  if (hasShell && isAboutRunning.test(task)) return "\n\nUse a function to find out.";
  const namesFile = /\w\.[a-z]{1,4}\b/.test(task);
  return `\n\nUse the ${namesFile ? "read or grep function" : "grep function with one keyword"} to find out.`;
}
