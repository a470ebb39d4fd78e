// A program: runs one job in a process of its own. The plan comes on stdin, since it holds keys.
import { json } from "node:stream/consumers";
import type { Plan } from "./plan.ts";
import { runJob } from "./run.ts";

const plan = (await json(process.stdin)) as Plan;
const stopped = new AbortController();
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => stopped.abort());
const ended = runJob(plan, stopped.signal);
// The caller may have been killed meanwhile, and then the write below fails harmlessly.
process.stdout.on("error", () => {});
// The job is in the queue by now, ahead of the caller's next one.
process.stdout.write("started");
await ended;
process.exit();
