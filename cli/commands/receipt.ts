import { resolve } from "node:path";
import {
  describeVerification,
  exportJobReceipt,
  FrontierError,
  verifyReceiptFile,
} from "../../adapter/index.ts";
import type { Command } from "../call.ts";

/** `frontier receipt export` and `frontier receipt verify`. */
export const runReceipt: Command = async ({
  words: [action, subject],
  flags: { out, "did-json": did },
  host,
}) => {
  if (action === "export" && subject && out) {
    const files = await exportJobReceipt(subject, resolve(host.cwd, out), host);
    return { text: files.join("\n"), json: { files } };
  }
  if (action === "verify" && subject && did) {
    const result = verifyReceiptFile(resolve(host.cwd, subject), resolve(host.cwd, did));
    // A sound record of work that was not verified gives 1, and a record that is not sound gives 2.
    let exitCode = result.outcome === "verified" ? 0 : 1;
    if (result.level === "FAIL") exitCode = 2;
    return { text: describeVerification(result), json: result, exitCode };
  }
  throw new FrontierError(
    "bad_usage",
    "Use `frontier receipt export ID --out DIR`, " +
      "or `frontier receipt verify RECORD --did-json FILE`.",
  );
};
