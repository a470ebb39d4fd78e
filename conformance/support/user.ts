// A person with a home, a workspace and a terminal of their own.
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { execa } from "execa";
import { onTestFinished } from "vitest";
import { makeFolder } from "./folders.ts";
import { need, ROOT } from "./programs.ts";
import { startScriptedServer } from "./scripted-server.ts";

export const CLI = join(ROOT, "dist/frontier.mjs");

/** The workers that a job can run on, by name, with the flags that choose them. */
export const WORKERS = {
  reader: { harness: "reader", programs: [], shell: (command) => ["run", { command }] },
  editor: { harness: "editor", programs: [], shell: (command) => ["run", { command }] },
  "pi 0.73": { harness: "pi", programs: ["pi 0.73"], shell: (command) => ["bash", { command }] },
  "pi 1.11": {
    harness: "pi",
    programs: ["pi 1.11", "node 24"],
    shell: (command) => ["bash", { command }],
  },
  codex: { harness: "codex", programs: ["codex"], shell: (cmd) => ["exec_command", { cmd }] },
};

/** A scripted server that closes when the test ends. */
export async function serve(script, options?) {
  const server = await startScriptedServer(script, options);
  onTestFinished(server.close);
  return server;
}

/** `backend` and `advisor` are scripted servers. Only the programs given to `install` are added to the system's. */
export function makeUser({
  workspace = makeFolder(),
  backend = undefined,
  advisor = undefined,
  config = {},
  env = {},
} = {}) {
  const home = makeFolder();
  const bin = makeFolder();
  const state = join(home, ".frontier");
  symlinkSync(process.execPath, join(bin, "node"));
  const advisorEnv = advisor && {
    ANTHROPIC_API_KEY: "dummy-anthropic-key",
    ANTHROPIC_BASE_URL: advisor.origin,
    OPENAI_API_KEY: "dummy-openai-key",
    OPENAI_BASE_URL: advisor.baseUrl,
  };
  const PATH = [bin, dirname(process.execPath), "/usr/local/bin", "/usr/bin", "/bin"].join(
    delimiter,
  );
  const user = {
    home,
    bin,
    state,
    workspace,
    env: { PATH, HOME: home, TMPDIR: process.env.TMPDIR, LANG: "C.UTF-8", ...advisorEnv, ...env },
    /** Puts real programs on the user's PATH, such as "pi 1.11" with "node 24". */
    install(context, ...names) {
      for (const name of names) {
        const link = join(bin, name.split(" ")[0]);
        rmSync(link, { force: true });
        symlinkSync(need(context, name), link);
      }
      return user;
    },
    configure(settings) {
      mkdirSync(state, { recursive: true, mode: 0o700 });
      writeFileSync(
        join(state, "config.json"),
        JSON.stringify({ ...(backend && { baseUrl: backend.baseUrl }), ...settings }),
      );
    },
    /** Starts any program as this user. It never rejects. */
    run(file, args, options = {}) {
      const stdin = "input" in options ? {} : { stdin: "ignore" };
      return execa(file, args, {
        cwd: workspace,
        extendEnv: false,
        reject: false,
        ...stdin,
        ...options,
        env: { ...user.env, ...options.env },
      });
    },
    frontier: (args, options?) => user.run(process.execPath, [CLI, ...args], options),
    /** Runs a command with `--json`, and gives its output with the exit code added. */
    async json([command, ...args], options?) {
      const { stdout, stderr, exitCode } = await user.frontier(
        [command, "--json", ...args],
        options,
      );
      if (!stdout) throw new Error(`frontier ${command} printed no JSON: ${stderr}`);
      return { ...JSON.parse(stdout), exitCode };
    },
    ledger() {
      const folder = join(state, "ledger");
      const days = existsSync(folder)
        ? readdirSync(folder).map((day) => readFileSync(join(folder, day), "utf8"))
        : [];
      return days
        .join("")
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line));
    },
  };
  if (backend || Object.keys(config).length > 0) user.configure(config);
  return user;
}
