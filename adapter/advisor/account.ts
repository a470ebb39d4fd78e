import type { Caller, Host } from "../base/host.ts";
import { isLocalHostModel } from "../config/host-model.ts";
import type { Config } from "../config/load.ts";
import { findAdvisors } from "./advisors.ts";
import type { Account } from "./ask.ts";

/** The account that a caller's consults draw on, its workers' included. */
export async function openAccount(caller: Caller, config: Config, host: Host): Promise<Account> {
  const countsShare = host.model !== undefined && isLocalHostModel(host.model, config);
  return { caller, config, countsShare, advisors: await findAdvisors(config.advisor.models, host) };
}
