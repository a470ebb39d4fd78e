import type { AdvisorLimits } from "../../schemas/config.ts";
import type { Usage } from "../../schemas/ledger-entry.ts";
import type { Caller } from "../base/host.ts";
import type { Spend } from "./decide.ts";

/** On whose account requests are made: one consult, or one job. */
export interface Payer {
  caller: Caller;
  kind: "consult" | "worker";
  /** The id of the consult or the job, for the ledger. */
  call?: string;
  limits: AdvisorLimits;
  consult?: Spend["consult"];
  /** The user has allowed this call past the budget. */
  allowedByUser?: boolean | undefined;
  /** The keys that we hold, which no request may carry in its text. */
  secrets: string[];
  /** Hears of each request once it has ended, well or not. */
  onCharge?: (charge: Charge) => void;
}

/** What one request used. */
export interface Charge {
  usage: Usage;
  /** The secrets that were taken out of it, and not already out of an earlier one. */
  redacted: number;
}
