import { createInterface } from "node:readline/promises";
import { toPlainText } from "../adapter/index.ts";

/**
 * Asks the person at the terminal. With no terminal, it shows the question and the answer is no.
 */
export async function confirm(question: string): Promise<boolean> {
  process.stderr.write(`${toPlainText(question)}\n`);
  if (!process.stdin.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D both mean no.
  const answer = await terminal.question("[y/N] ").catch(() => "");
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}
