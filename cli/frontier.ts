#!/usr/bin/env node
import { Refusal, recoverApplies, toProblem } from "../adapter/index.ts";
import { parseCommandLine } from "./arguments.ts";
import { notDone, print } from "./output.ts";

const argv = process.argv.slice(2);
// A reader that has seen enough, such as `head`, closes the pipe.
process.stdout.on("error", () => {});

try {
  const line = parseCommandLine(argv);
  if ("text" in line) {
    print({ text: line.text }, false);
  } else {
    // Nothing may stand in the way of a halt.
    if (argv[0] !== "halt") await recoverApplies();
    const command = await line.load();
    print(await command(line.call), line.call.flags.json === true);
  }
} catch (error) {
  const status = error instanceof Refusal ? "refused" : "failed";
  // The command line may not have parsed. Whatever follows `--` is text, and no flag.
  const beforeText = argv.includes("--") ? argv.slice(0, argv.indexOf("--")) : argv;
  print(notDone({ status, error: toProblem(error) }), beforeText.includes("--json"));
}
