import type { Harness, JobRecord } from "../../schemas/job.ts";
import type { Account } from "../advisor/ask.ts";
import type { Caller } from "../base/host.ts";
import type { Config } from "../config/load.ts";
import type { Attachment } from "../files/resolve.ts";
import type { Backend } from "../models/resolve.ts";
import type { JobEvent } from "./events.ts";

/** What a write job must achieve and may not touch. It is stored and hashed before the worker starts. */
export interface Contract {
  task: string;
  verify?: string | undefined;
  protect: string[];
  /** Where `verify` runs, relative to the workspace. */
  cwd: string;
}

/** All that a runner needs. It holds keys, so it reaches a detached runner by a pipe and is never stored. */
export interface Plan {
  job: JobRecord;
  task: string;
  attachments: Attachment[];
  /** These, and those of the jobs that this one resumes, which the worker may still open. */
  allAttachments: Attachment[];
  caller: Caller;
  config: Config;
  backend: Backend;
  harness: Harness;
  /** How to start pi or Codex. */
  program: string[];
  write?:
    | {
        contract: Contract;
        noApply: boolean;
        hostReadOnly: boolean;
        branchAtStart: string | undefined;
      }
    | undefined;
  /** Present when the worker may consult the advisor. */
  account?: Account | undefined;
  resumeFrom?: string | undefined;
}

/** A job while it runs. `job` is changed in place and stored at the end. */
export interface Run extends Plan {
  folder: string;
  signal: AbortSignal;
  deadlineAt: number;
  log: (event: JobEvent) => void;
  /** Adds a line to the result, once. */
  note: (text: string) => void;
}
