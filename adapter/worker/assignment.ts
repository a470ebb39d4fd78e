import type { Loop } from "../models/turns.ts";
import type { Emit } from "./events.ts";
import type { FixResult } from "./formats/land-fix.ts";
import type { WorkerModel } from "./model.ts";
import type { Opening } from "./transcript.ts";

/** All that a worker is given. */
export interface Assignment extends Opening {
  model: WorkerModel;
  loop: Loop;
  /** Without this the model is told of no tool, though a call that it makes anyway still runs. */
  offersTools: boolean;
  /** An earlier attempt went nowhere, so this one is sampled differently. */
  resample?: boolean | undefined;
  /** Makes a fix that a reply gives in words. A worker that may not write has none. */
  landFix?: ((text: string) => Promise<FixResult>) | undefined;
  /** Consults the advisor, and gives the advice or the reason that there is none. */
  advise?: ((question: string, context: string) => Promise<string>) | undefined;
  limits: { maxTurns: number; deadlineAt: number };
  signal: AbortSignal;
  emit: Emit;
}
