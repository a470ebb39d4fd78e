// Runs Aider's test command in the sandbox, where Frontier runs its check: tsx confine.ts COMMAND
import { runConfined } from "./task.ts";

const { exitCode, output } = await runConfined(process.argv[2], process.cwd());
process.stdout.write(output);
process.exitCode = exitCode ?? 1;
