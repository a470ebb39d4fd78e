import { type Host, type HostModel, identifyCaller } from "../base/host.ts";
import { isLocalHostModel } from "../config/host-model.ts";
import { type Config, loadUserConfig } from "../config/load.ts";
import { FREE, findPrice, toUsage } from "../models/prices.ts";
import type { TokenCounts } from "../models/reply.ts";
import { makeEntry, record } from "./ledger.ts";

/** One request of the host's own model. */
export interface HostTurn {
  provider: string;
  model: HostModel;
  counts: TokenCounts;
  /** The server gave no counts, so the host estimated them. */
  estimated: boolean;
  /** What the host says that it cost, if it knows. */
  costUsd?: number | undefined;
  latencyMs: number;
  failed: boolean;
}

/** Counts a turn of the host's own model, on the side where that model belongs. */
export async function recordHostTurn(host: Host, turn: HostTurn): Promise<void> {
  const { provider, model, counts, estimated, costUsd, latencyMs, failed } = turn;
  // A broken config is reported by the calls that it stops. It must not lose a count.
  const config: Partial<Config> = await loadUserConfig().catch(() => ({}));
  const local = isLocalHostModel(model, config);
  const price = local ? FREE : findPrice(`${provider}/${model.id}`, config.prices);
  const usage = toUsage(counts, price, estimated);
  if (!local && costUsd) usage.costUsd = costUsd;
  const head = {
    ...identifyCaller(host),
    kind: "host",
    side: local ? "local" : "frontier",
    provider,
    model: model.id,
  } as const;
  record(makeEntry(head, { usage, latencyMs, outcome: failed ? "failed" : "ok" }));
}
