// Jobs' confinements, and the two ways to run a command under one.
import { createHash, randomUUID } from "node:crypto";
import { lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { stringify } from "smol-toml";
import { codexPermissions } from "../../adapter/sandbox/codex-profile.ts";
import { prepareDependencies } from "../../adapter/sandbox/dependencies.ts";
import { workerEnvironment } from "../../adapter/sandbox/environment.ts";
import { runSandboxed } from "../../adapter/sandbox/run.ts";
import { makePrivateFolder, statePath, writePrivate } from "../../adapter/state/files.ts";
import { makeCopy } from "../../adapter/workspace/copy.ts";
import { need } from "./programs.ts";

export function readOnlyJob(workspace, readable = []) {
  return {
    workspace,
    cwd: workspace,
    scratch: makePrivateFolder(statePath("jobs", randomUUID(), "scratch")),
    readable,
  };
}

export async function writeJob(workspace) {
  const job = readOnlyJob(workspace);
  const { root } = await makeCopy(workspace, dirname(job.scratch));
  const confinement = { ...job, copy: root, cwd: root };
  await prepareDependencies(confinement);
  return confinement;
}

/** By name, what gives a test its `run(command, confinement)`. */
export const SANDBOXES = {
  bubblewrap(context) {
    need(context, "bwrap");
    return (command, confinement) => runSandboxed(command, confinement, { timeoutMs: 50_000 });
  },
  codex(context) {
    const codex = need(context, "codex");
    return async (command, confinement) => {
      const home = join(confinement.scratch, "..", "codex");
      const permissions = await codexPermissions(
        confinement,
        join(realpathSync(codex), "../../.."),
      );
      writePrivate(join(home, "config.toml"), stringify(permissions));
      // A pipe, as Codex gives a model's commands: under its sandbox, Node cannot print to a socket.
      const piped = `set -o pipefail; { ${command}\n} 2>&1 | cat`;
      const { exitCode, all } = await execa(
        codex,
        ["sandbox", "-P", "worker", "--", "bash", "-c", piped],
        {
          cwd: confinement.cwd,
          env: {
            ...workerEnvironment(confinement),
            CODEX_HOME: home,
            FRONTIER_RELAY_TOKEN: "planted-relay",
          },
          extendEnv: false,
          stdin: "ignore",
          all: true,
          reject: false,
          stripFinalNewline: false,
        },
      );
      return { exitCode, output: all };
    };
  },
};

/** Every path under a folder, with its mode and a digest of its content. */
export function fingerprint(folder) {
  return readdirSync(folder).flatMap((name) => {
    const path = join(folder, name);
    const stats = lstatSync(path);
    if (stats.isDirectory()) return [path, ...fingerprint(path)];
    const content = stats.isSymbolicLink() ? readlinkSync(path) : readFileSync(path);
    return `${path} ${stats.mode} ${createHash("sha1").update(content).digest("hex")}`;
  });
}
