import {
  cancelJob,
  claimNotice,
  consult,
  type DelegateRequest,
  delegate,
  FrontierError,
  getJob,
  type Host,
  isActive,
  type Job,
  listJobs,
  recoverApplies,
  repairArguments,
  toPlainText,
  type Usage,
  waitForJob,
} from "../adapter/index.ts";
import type { ConsultArguments, DelegateArguments, JobArguments } from "../schemas/tools.ts";
import { TOOLS, type ToolName } from "./definitions.ts";
import {
  describeAdvice,
  describeJob,
  describeJobs,
  describeProgress,
  type Outcome,
  type Report,
  toOutcome,
} from "./results.ts";

export interface ToolResult {
  /** The answer, then one line of facts. */
  text: string;
  outcome: Outcome;
  /** What a consult used. */
  usage?: Usage;
  job?: Job;
}

export interface CallOptions {
  /** Gets the advice so far, or a line of progress. */
  onUpdate?: ((text: string) => void) | undefined;
  /** How long the host can wait. A job that takes longer returns its id and carries on. */
  waitMs?: number | undefined;
  /** What a person's command may set and a model's call may not. */
  extra?: Pick<DelegateRequest, "timeoutMs" | "advise" | "noApply">;
}

const ANSWER_TOKENS = 2000;
const LISTED_JOBS = 10;
const EXAMPLES = {
  consult_advisor: '{"question": "Why does this fail?", "files": ["src/a.ts"]}',
  delegate: '{"task": "Why did the build fail?", "files": ["build.log"]}',
  delegate_job: '{"action": "result", "id": "<job id>"}',
};

/** Runs one tool call for any host. Anything that the caller can act on comes back as a result. */
export async function callTool(
  name: ToolName,
  given: unknown,
  host: Host,
  options: CallOptions = {},
): Promise<ToolResult> {
  try {
    await recoverApplies();
    const args = repairArguments(given, TOOLS[name].parameters);
    const ignored = checkArguments(name, args);
    const call = { consult_advisor: callAdvisor, delegate: callDelegate, delegate_job: callJob }[
      name
    ];
    const result = await call(
      args as ConsultArguments & DelegateArguments & JobArguments,
      host,
      options,
    );
    return { ...result, text: toPlainText(ignored + result.text) };
  } catch (error) {
    if (!(error instanceof FrontierError)) throw error;
    return { text: toPlainText(error.message), outcome: "failed" };
  }
}

/** A job as a tool returns it, with a long answer cut. */
export function toToolResult(job: Job): ToolResult {
  return { text: toPlainText(join(describeJob(job, ANSWER_TOKENS))), outcome: toOutcome(job), job };
}

async function callAdvisor(
  { system_prompt, ...args }: ConsultArguments,
  host: Host,
  { onUpdate }: CallOptions,
): Promise<ToolResult> {
  const onText = onUpdate && ((text: string) => onUpdate(toPlainText(text)));
  const advice = await consult({ ...args, systemPrompt: system_prompt, onText }, host);
  if (advice.status !== "ok") return { text: advice.error.message, outcome: advice.status };
  return { text: join(describeAdvice(advice)), outcome: "ok", usage: advice.usage };
}

async function callDelegate(
  args: DelegateArguments,
  host: Host,
  options: CallOptions,
): Promise<ToolResult> {
  const job = await delegate({ ...args, ...options.extra, ...toWait(options) }, host);
  return "jobId" in job ? toToolResult(job) : { text: job.error.message, outcome: job.status };
}

async function callJob(
  { action, id }: JobArguments,
  host: Host,
  options: CallOptions,
): Promise<ToolResult> {
  if (action === "status") {
    const jobs = id?.trim() ? [await getJob(id, host)] : await listJobs(host);
    return { text: describeJobs(jobs, LISTED_JOBS), outcome: "ok" };
  }
  const job = await (action === "cancel"
    ? cancelJob(id, host)
    : waitForJob(id, host, toWait(options)));
  // The session has now heard of its ending.
  if (!isActive(job)) await claimNotice(job.jobId);
  return { ...toToolResult(job), ...(action === "cancel" && { outcome: "ok" }) };
}

function toWait({ onUpdate, waitMs }: CallOptions): Pick<DelegateRequest, "waitMs" | "onProgress"> {
  return {
    waitMs,
    onProgress: onUpdate && ((progress) => onUpdate(toPlainText(describeProgress(progress)))),
  };
}

function join({ body, facts }: Report): string {
  return `${body}\n\n[${facts}]`.trimStart();
}

/** Rejects a bad call with a valid one to copy. Invented keys are taken out, and named in the returned line. */
function checkArguments(name: ToolName, args: Record<string, unknown>): string {
  const { parameters } = TOOLS[name];
  const properties: Record<string, { type?: string; enum?: string[] }> = parameters.properties;
  const reject = (problem: string) =>
    new FrontierError("bad_request", `${problem} Call ${name} like this: ${EXAMPLES[name]}`);
  for (const [key, { type, enum: choices }] of Object.entries(properties)) {
    const value = args[key];
    if (value === undefined && !(parameters.required as string[]).includes(key)) continue;
    const fits =
      type === "array"
        ? Array.isArray(value) && value.every((item) => typeof item === "string")
        : typeof value === type;
    if (!fits)
      throw reject(`"${key}" must be ${type === "array" ? "a list of strings" : `a ${type}`}.`);
    if (choices && !choices.includes(`${value}`))
      throw reject(`"${key}" must be one of ${choices.join(", ")}.`);
  }
  const invented = Object.keys(args).filter((key) => !Object.hasOwn(properties, key));
  const unknown = `${name} has no parameter ${invented.map((key) => `"${key}"`).join(" or ")}`;
  // It may have been meant to restrain the edit.
  if (invented.length > 0 && args.write) throw reject(`${unknown}.`);
  for (const key of invented) delete args[key];
  return invented.length > 0 ? `(${unknown}, so that was ignored.)\n` : "";
}
