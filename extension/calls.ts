// The stage that loads at the first call. It is one bundle, so that tools and commands share one
// copy of the adapter.
export { completeJobId, runCommand } from "./commands.ts";
export { checkJobs, runTool } from "./tools.ts";
