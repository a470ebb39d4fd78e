import { readUsage } from "../../adapter/index.ts";
import { describeUsage, type Paint } from "../../tools/usage-text.ts";
import type { Command } from "../call.ts";

const COLOURS = { local: 32, remote: 36, frontier: 33 };

/** `frontier usage`. */
export const runUsage: Command = async ({ host }) => {
  const report = await readUsage(host);
  const paint: Paint = (side, text) => `\x1b[${COLOURS[side]}m${text}\x1b[39m`;
  const inColour = process.stdout.isTTY && !process.env.NO_COLOR;
  const text = describeUsage(report, inColour ? paint : undefined);
  return { raw: `${text}\n`, json: report };
};
