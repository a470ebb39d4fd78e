import { once } from "node:events";
import { cpSync, createReadStream, existsSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { userInfo } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { git, makeFolder } from "./support/folders.ts";
import { makePiUser, openTerminal, PI_LINES, serveSession } from "./support/pi.ts";
import { ROOT } from "./support/programs.ts";
import { call } from "./support/scripted-server.ts";

/** Serves the tracked files, as they are now, over git's plain HTTP protocol. */
async function serveRepository() {
  const folder = makeFolder();
  for (const path of git(ROOT, "ls-files", "-z").split("\0"))
    if (path && existsSync(join(ROOT, path))) cpSync(join(ROOT, path), join(folder, path));
  for (const args of [
    "init -q -b main",
    "add -A",
    "commit -qm Start",
    "repack -qad",
    "update-server-info",
  ])
    git(folder, ...args.split(" "));
  const server = createServer(({ url }, response) => {
    const path = join(folder, ".git", url.split("?")[0].replace("/team/frontier", ""));
    createReadStream(path)
      .on("error", () => response.writeHead(404).end())
      .pipe(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/team/frontier`;
}

describe.for(PI_LINES)("pi install, in %s", (line) => {
  test.for(["a local path", "a git URL"])(
    "works from %s, with no warning",
    { timeout: 180_000 },
    async (from, context) => {
      const model = await serveSession([call("delegate", { task: "Which port?" })]);
      const user = makePiUser(context, line, { model, copied: false });
      // The packages come from the cache that installing this checkout filled.
      const env = {
        npm_config_cache: join(userInfo().homedir, ".npm"),
        npm_config_prefer_offline: "true",
        npm_config_audit: "false",
        PI_OFFLINE: undefined,
      };
      const installed = await user.pi(
        ["install", from === "a git URL" ? await serveRepository() : ROOT],
        { env },
      );
      expect(installed.exitCode, installed.stderr).toBe(0);
      if (from === "a git URL") {
        const packages = readdirSync(join(user.agent, "git"), { recursive: true });
        expect(packages.filter((path) => path.endsWith("dist/pi/index.js"))).toHaveLength(1);
        expect(packages.filter((path) => path.endsWith("pi-coding-agent"))).toEqual([]);
      }
      const terminal = await openTerminal(context, user);
      await terminal.enter("Go.");
      expect(await terminal.see(/The port is 8080\.[\s\S]*Done\./)).not.toMatch(
        /warning|peerDependencies/i,
      );
    },
  );
});

test.for(["install", "uninstall"])(
  "frontier %s pi names a copied folder, and changes nothing",
  async (action, context) => {
    const user = makePiUser(context, PI_LINES[0], { model: await serveSession([]) });
    const before = readdirSync(user.agent);
    const message = `pi has a copy of Frontier. Remove ${join(user.agent, "extensions/frontier")}, then retry.`;
    expect(await user.json([action, "pi"])).toMatchObject({ exitCode: 1, error: { message } });
    expect(readdirSync(user.agent)).toEqual(before);
  },
);
