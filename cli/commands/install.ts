import { changeHost } from "../../adapter/index.ts";
import type { Command } from "../call.ts";

/** `frontier install`. */
export const runInstall = change(
  "install",
  "Frontier is in HOST from its next start. Check with `frontier setup`.",
);

/** `frontier uninstall`. */
export const runUninstall = change(
  "uninstall",
  "Frontier is out of HOST. Your jobs, ledger and config are kept.",
);

function change(action: "install" | "uninstall", done: string): Command {
  return async ({ words: [host = ""] }) => {
    const backup = await changeHost(action, host);
    const text = `${done.replace("HOST", host)}${backup ? `\nIts settings were backed up to ${backup}.` : ""}`;
    return { text, json: { host, installed: action === "install", backup } };
  };
}
