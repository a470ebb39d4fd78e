import { FrontierError } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import { prettyJson } from "../files/documents.ts";
import lock from "./audit-snapshot-lock.json" with { type: "json" };
import { RULES } from "./kit/rules.ts";

/**
 * The snapshot lock, and the hash by which receipts name the scoring policy. Throws if the rules
 * are not the locked ones.
 */
export function checkLock(): { snapshot_lock_sha256: string; snapshot_lock: typeof lock } {
  if (sha256(RULES) !== lock.files["kit/rules.ts"].generated_sha256) {
    const message =
      "The audit's rules differ from its lock. " +
      "Reinstall Frontier, or in a checkout run npm run sync:audit.";
    throw new FrontierError("lock_mismatch", message);
  }
  return { snapshot_lock_sha256: sha256(prettyJson(lock)), snapshot_lock: lock };
}
