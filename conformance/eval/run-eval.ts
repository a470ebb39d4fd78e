// Runs `npm run eval` for the eval's own tests.
import { join } from "node:path";
import { makeFolder, writeFiles } from "../support/folders.ts";
import { ROOT } from "../support/programs.ts";

/** Runs the eval as `user`, with one arm for each of `configs`. */
export function runEval(user, configs, tasks, ...flags) {
  const folder = makeFolder();
  const args = [join(ROOT, "conformance/eval/main.ts"), "--tasks", tasks, ...flags];
  for (const [arm, config] of Object.entries(configs)) {
    writeFiles(folder, { [arm]: JSON.stringify(config) });
    args.push(`--${arm}`, join(folder, arm));
  }
  return user.run(join(ROOT, "node_modules/.bin/tsx"), args);
}

/** The cells of the table's rows, without the seconds. */
export function rowsOf({ stdout }) {
  const rows = stdout.split("\n").slice(2);
  return rows.map((row) => row.slice(2).split(" | ").slice(0, -1));
}
