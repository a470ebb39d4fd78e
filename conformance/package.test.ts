// The package as people get it, outside the checkout, and `frontier install` from there.
import { cpSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { makeFolder, writeFiles } from "./support/folders.ts";
import {
  addClaude,
  addCodex,
  addNpm,
  commitWorkingTree,
  playInCodex,
  succeed,
} from "./support/hosts.ts";
import { makePiUser, PI_LINES, serveSession } from "./support/pi.ts";
import { ROOT } from "./support/programs.ts";
import { call } from "./support/scripted-server.ts";
import { makeUser, serve } from "./support/user.ts";

const INSTALL = { timeout: 240_000 };
const CONSUMER = `import { delegate } from "pi-frontier";
import { reduceHealth } from "pi-frontier/protocol";
const job = await delegate({ task: "Port?" }, { cwd: "." });
console.log("jobId" in job && job.finalMessage, typeof reduceHealth);
// @ts-expect-error The types are real.
export const wrong = () => delegate({ task: 1 }, { cwd: "." });
`;

const SOURCES = {
  async tarball(user) {
    const source = commitWorkingTree();
    symlinkSync(join(ROOT, "node_modules"), join(source, "node_modules"));
    return join(
      source,
      (await succeed(user.run("npm", ["pack", "--silent"], { cwd: source }))).split("\n").at(-1),
    );
  },
  "git URL": async () => `git+file://${commitWorkingTree()}`,
};

const projects = {};

/** A project that has installed the package, made once for each source. */
function installFrom(context, source) {
  projects[source] ??= (async () => {
    const user = addNpm(
      context,
      makeUser({ workspace: makeFolder({ "package.json": '{"type":"module"}' }) }),
    );
    await succeed(user.run("npm", ["install", await SOURCES[source](user)]));
    return user.workspace;
  })();
  return projects[source];
}

/** Installs and uninstalls twice over. `settings` must come back as it was, and the first backup must hold it. */
async function roundTrip(
  user,
  project,
  host,
  { settings, parse = (text) => text, whileInstalled },
) {
  const frontier = (action) =>
    succeed(user.run(join(project, "node_modules/.bin/frontier"), [action, host]));
  const read = (path = settings) => readFileSync(path, "utf8");
  const backups = () =>
    readdirSync(dirname(settings)).filter((name) => name.includes(".frontier-backup-"));
  const before = read();
  await frontier("install");
  await frontier("install");
  expect(backups().map((name) => read(join(dirname(settings), name)))).toEqual([before]);
  await whileInstalled();
  await frontier("uninstall");
  await frontier("uninstall");
  expect(read()).not.toMatch(/frontier(@|-marketplace)|pi-frontier/);
  expect({ all: parse(read()) }).toMatchObject({ all: parse(before) });
}

test.for(Object.keys(SOURCES))(
  "the %s gives the command, a typed library and pi's tools",
  INSTALL,
  async (source, context) => {
    const project = await installFrom(context, source);
    const model = await serveSession([call("delegate", { task: "Port?" })]);
    const line = PI_LINES[Object.keys(SOURCES).indexOf(source)];
    const user = makePiUser(context, line, {
      model,
      backend: model,
      copied: false,
      workspace: project,
    });
    expect(await succeed(user.run("node_modules/.bin/frontier", ["delegate", "Port?"]))).toBe(
      "The port is 8080.",
    );

    writeFiles(project, { "use.ts": CONSUMER });
    const types = ["--types", "node", "--typeRoots", join(ROOT, "node_modules/@types")];
    await succeed(
      user.run(join(ROOT, "node_modules/.bin/tsc"), [
        "use.ts",
        "--strict",
        "--module",
        "nodenext",
        ...types,
      ]),
    );
    expect(await succeed(user.run("node", ["use.js"]))).toBe("The port is 8080. function");

    await succeed(
      user.pi(["install", makeFolder({ "extensions/other.js": "export default () => {};" })]),
    );
    await roundTrip(user, project, "pi", {
      settings: join(user.agent, "settings.json"),
      parse: JSON.parse,
      whileInstalled: async () =>
        expect((await user.prompt("Go.")).results[0].text).toMatch(/^The port is 8080/),
    });
  },
);

test("frontier install claude works from the tarball", INSTALL, async (context) => {
  const user = makeUser();
  const claude = addClaude(context, user, await serve(["Unused."]));
  writeFiles(user.home, {
    ".claude/settings.json": '{"env":{"MINE":"1"},"enabledPlugins":{"mine@other":false}}',
  });
  await roundTrip(user, await installFrom(context, "tarball"), "claude", {
    settings: join(user.home, ".claude/settings.json"),
    parse: JSON.parse,
    async whileInstalled() {
      expect(await succeed(claude(["-p", "/frontier:status"]))).toContain("has no jobs");
      expect((await user.json(["install", "claude"])).error.message).toContain(
        "frontier uninstall claude",
      );
    },
  });
  expect(await succeed(claude(["plugin", "list"]))).not.toContain("frontier");
});

test("frontier install codex works from the tarball", INSTALL, async (context) => {
  const model = await serve(playInCodex(["delegate_job", { action: "status" }]));
  const user = makeUser();
  const codex = addCodex(context, user, model);
  await roundTrip(user, await installFrom(context, "tarball"), "codex", {
    settings: join(user.home, ".codex/config.toml"),
    async whileInstalled() {
      await succeed(codex(["exec", "--skip-git-repo-check", "Go."]));
      expect(model.requests.at(-1).last).toContain("has no jobs");
    },
  });
});

test.for(["claude", "codex"])(
  "uninstall %s works after the package has moved",
  async (host, context) => {
    const user = makeUser();
    const run = { claude: addClaude, codex: addCodex }[host](
      context,
      user,
      await serve(["Unused."]),
    );
    const old = makeFolder();
    for (const part of ["plugins", ".claude-plugin", ".agents"])
      cpSync(join(ROOT, part), join(old, part), { recursive: true });
    await succeed(run(["plugin", "marketplace", "add", old]));
    rmSync(old, { recursive: true });
    await succeed(user.frontier(["uninstall", host]));
    expect(await succeed(run(["plugin", "marketplace", "list"]))).not.toContain(
      "frontier-marketplace",
    );
  },
);

test("another project's marketplace of the same name is left alone", async (context) => {
  const user = makeUser();
  const claude = addClaude(context, user, await serve(["Unused."]));
  const manifest = { name: "frontier-marketplace", owner: { name: "Other" }, plugins: [] };
  const other = makeFolder({ ".claude-plugin/marketplace.json": JSON.stringify(manifest) });
  await succeed(claude(["plugin", "marketplace", "add", other]));
  for (const action of ["install", "uninstall"])
    expect((await user.json([action, "claude"])).error.message).toContain(
      "another project's frontier-marketplace",
    );
  expect(await succeed(claude(["plugin", "marketplace", "list"]))).toContain(other);
  expect((await user.json(["install", "codex"])).error.code).toBe("no_host");
  expect((await user.json(["install", "vim"])).error.code).toBe("bad_usage");
});
