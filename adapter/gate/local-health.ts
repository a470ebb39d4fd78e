import { accessSync, constants } from "node:fs";
import type { HealthCheck, HealthRecord } from "../protocol/health-schema.ts";
import { makePrivateFolder, statePath } from "../state/files.ts";
import type { Health } from "./decide.ts";
import { isHalted } from "./halt.ts";
import { judgeHealth } from "./judge-health.ts";

/**
 * The gate's reading of this installation. Each check is made afresh, and none needs the network.
 */
export function readHealth(): Health {
  return judgeHealth(buildLocalRecord(), Date.now());
}

/** A health record of all that can be checked on this machine at once. */
export function buildLocalRecord(): HealthRecord {
  return {
    schema_version: "frontier.machine.health.v1",
    deployment_id: "frontier",
    layers: {
      process: { checks: [checkWritable("state", "")] },
      scheduler: { checks: [checkWritable("queues", "queues", "scheduler_stalled")] },
      execution: { checks: [checkWritable("jobs", "jobs", "worker_unavailable")] },
      governance: {
        checks: [checkWritable("ledger", "ledger", "governance_gate_failed"), checkHalt()],
      },
    },
    checked_at: new Date().toISOString(),
  };
}

/** A check made just now, which fails if there is a `problem`. */
export function makeCheck(
  id: string,
  summaryIfSound: string,
  problem: string | undefined,
  rest: Partial<HealthCheck> = {},
): HealthCheck {
  const fresh = { observed_at: new Date().toISOString(), stale_after_seconds: 60 };
  const status = problem ? "fail" : "pass";
  return { id, status, summary: problem ?? summaryIfSound, ...fresh, ...rest };
}

function checkHalt(): HealthCheck {
  // The gate reads this reason code as a halt whatever the status says, so only a halt carries it.
  if (!isHalted()) return makeCheck("halt", "No halt is on.", undefined);
  const problem = "A halt is on. Run `frontier halt --lift`.";
  return makeCheck("halt", "", problem, { reason_code: "active_override" });
}

function checkWritable(
  id: string,
  folder: string,
  reason_code?: HealthCheck["reason_code"],
): HealthCheck {
  const path = statePath(folder);
  let problem: string | undefined;
  try {
    accessSync(makePrivateFolder(path), constants.R_OK | constants.W_OK);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    problem = `${path} is not a writable folder (${code}). Fix it, or set FRONTIER_HOME.`;
  }
  return makeCheck(id, `${path} is writable.`, problem, reason_code && { reason_code });
}
