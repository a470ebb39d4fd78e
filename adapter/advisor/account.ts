import type { Caller, Host } from "../base/host.ts";
import { resolveApiKey } from "../config/api-key.ts";
import { isLocalHostModel } from "../config/host-model.ts";
import type { Config } from "../config/load.ts";
import { type Advisors, findAdvisors } from "./advisors.ts";

/** Who pays for a consult, and under which rules. */
export interface Account {
  caller: Caller;
  config: Config;
  advisors: Advisors;
  /** Whether `advisor.maxShare` applies. */
  countsShare: boolean;
  /** The keys that we hold, which no consult may carry in its text. */
  secrets: string[];
}

/** The account that a caller's consults draw on, its workers' included. */
export async function openAccount(caller: Caller, config: Config, host: Host): Promise<Account> {
  const countsShare = host.model !== undefined && isLocalHostModel(host.model, config);
  const advisors = await findAdvisors(config.advisor.models, host);
  // A backend's key that cannot be found is no reason to refuse advice.
  const backendKey = config.apiKey && (await resolveApiKey(config.apiKey).catch(() => undefined));
  const keys = [...advisors.ready.map(({ key }) => key), backendKey];
  const secrets = keys.flatMap((key) => key?.value ?? []);
  return { caller, config, countsShare, advisors, secrets };
}
