import type { Host } from "../adapter/index.ts";
import type { Output } from "./output.ts";

export const FLAGS = {
  context: { value: "TEXT", about: "What was tried, and what happened" },
  file: { value: "PATH", multiple: true, about: "Attach a path, a glob or path:10-80; repeatable" },
  "system-prompt": { value: "TEXT", about: "Replace the advisor's instructions" },
  write: { about: "Let the worker edit, in a copy" },
  verify: { value: "CMD", about: "Must pass before the patch is applied" },
  protect: { value: "GLOB", multiple: true, about: "Files that must not change; repeatable" },
  "no-apply": { about: "Only propose the patch" },
  advise: { about: "Let the worker consult the advisor" },
  background: { about: "Print the job's id and return" },
  harness: { value: "NAME", about: "reader, editor, pi or codex" },
  model: { value: "NAME", short: "m", about: "The backend's model" },
  resume: { value: "ID", about: "Follow up on a job, with its history" },
  "timeout-ms": { value: "N", about: "The job's deadline, not counting the queue" },
  wait: { about: "Wait for the job to end" },
  follow: { about: "Keep printing until the job ends" },
  lift: { about: "End the halt" },
  yes: { about: "Do not ask" },
  apply: { about: "Add the backend to your own pi and Codex" },
  "apply-codex": { about: "The same as --apply" },
  "wait-ms": { value: "N", about: "How long a call waits before it returns the job's id" },
  out: { value: "DIR", about: "Where export writes" },
  "did-json": { value: "FILE", about: "The signer's DID document, for verify" },
  json: { about: "Print JSON" },
  cwd: { value: "DIR", about: "Run in this folder" },
  help: { short: "h", about: "Print this" },
} as const;

export type FlagName = keyof typeof FLAGS;

type FlagValue<Flag> = Flag extends { multiple: true }
  ? string[]
  : Flag extends { value: string }
    ? string
    : boolean;

/** One command's words and flags. */
export interface Call {
  words: string[];
  flags: { [Name in FlagName]?: FlagValue<(typeof FLAGS)[Name]> };
  host: Host;
}

export type Command = (call: Call) => Output | Promise<Output>;
