import { join } from "node:path";
import { listEntries } from "../base/disk.ts";
import { makePrivateFolder } from "../state/files.ts";
import type { Confinement } from "./confinement.ts";
import { commandEnvironment } from "./environment.ts";
import { derivePolicy, type Policy } from "./policy.ts";

/**
 * The top-level keys of Codex's `config.toml` that hold its commands to our policy. `--sandbox`
 * would discard them.
 */
export async function codexPermissions(
  confinement: Confinement,
  codexInstallFolder: string,
): Promise<Record<string, unknown>> {
  // Codex puts `apply_patch` and its sandbox launcher here, and adds the folder to PATH.
  const helpers = makePrivateFolder(join(confinement.scratch, "..", "codex", "tmp", "arg0"));
  const readable = [...confinement.readable, codexInstallFolder, helpers];
  const { rules } = await derivePolicy({ ...confinement, readable });
  const { PATH: _, ...set } = commandEnvironment(confinement);
  const pathRules = [...rules].flatMap(([path, access]) =>
    access === "deny" ? deny(path, rules) : [[path, access]],
  );
  const filesystem = { ":minimal": "read", ...Object.fromEntries(pathRules) };
  return {
    default_permissions: "worker",
    allow_login_shell: false,
    permissions: { worker: { filesystem } },
    shell_environment_policy: { inherit: "all", include_only: ["PATH", ...Object.keys(set)], set },
  };
}

// Codex cannot reopen part of a denied folder for reading, so such a folder's other entries are
// denied one by one.
function deny(path: string, rules: Policy["rules"]): string[][] {
  const isPartlyOpen = [...rules].some(
    ([inner, access]) => access === "read" && inner.startsWith(`${path}/`),
  );
  if (!isPartlyOpen) {
    // Codex reads these characters as a glob, which would miss `app/[id]/.env`.
    const glob = path.replace(/[[\]*?]/g, "[$&]");
    const patterns = glob === path ? [path] : [glob, `${glob}/**`];
    return patterns.map((pattern) => [pattern, "deny"]);
  }
  const others = listEntries(path).filter(
    (entry) => !entry.isSymbolicLink() && !rules.has(join(path, entry.name)),
  );
  return others.flatMap(({ name }) => deny(join(path, name), rules));
}
