import { accessSync, constants } from "node:fs";
import type { HealthCheck, HealthRecord } from "../protocol/health-schema.ts";
import { makePrivateFolder, statePath } from "../state/files.ts";
import type { Health } from "./decide.ts";
import { isHalted } from "./halt.ts";
import { judgeHealth } from "./judge-health.ts";

/** The gate's reading of this installation. Each check is made afresh, and none needs the network. */
export function readHealth(): Health {
  return judgeHealth(buildLocalRecord(), Date.now());
}

/** A health record of all that can be checked on this machine at once. */
export function buildLocalRecord(): HealthRecord {
  const halted = isHalted() ? "A halt is on. Run `frontier halt --lift`." : undefined;
  return {
    schema_version: "frontier.machine.health.v1",
    deployment_id: "frontier",
    layers: {
      process: { checks: [checkWritable("state", "")] },
      scheduler: { checks: [checkWritable("queues", "queues", "scheduler_stalled")] },
      execution: { checks: [checkWritable("jobs", "jobs", "worker_unavailable")] },
      governance: {
        checks: [
          checkWritable("ledger", "ledger", "governance_gate_failed"),
          makeCheck(
            "halt",
            "No halt is on.",
            halted,
            halted ? { reason_code: "active_override" } : {},
          ),
        ],
      },
    },
    checked_at: new Date().toISOString(),
  };
}

/** A check made just now, which fails if there is a `problem`. */
export function makeCheck(
  id: string,
  good: string,
  problem: string | undefined,
  rest: Partial<HealthCheck> = {},
): HealthCheck {
  const fresh = { observed_at: new Date().toISOString(), stale_after_seconds: 60 };
  return { id, status: problem ? "fail" : "pass", summary: problem ?? good, ...fresh, ...rest };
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
    problem = `${path} is not a writable folder (${(error as NodeJS.ErrnoException).code}). Fix it, or set FRONTIER_HOME.`;
  }
  return makeCheck(id, `${path} is writable.`, problem, reason_code && { reason_code });
}
