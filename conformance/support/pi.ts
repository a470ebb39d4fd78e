// A person who runs real pi, on a scripted model, with the built extension copied in.
import { randomUUID } from "node:crypto";
import { cpSync, existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { writeFiles } from "./folders.ts";
import { need, ROOT } from "./programs.ts";
import { makeUser, serve, WORKERS } from "./user.ts";

export const PI_LINES = ["pi 0.73", "pi 1.11"];

/** `model` is the scripted server of the session's own model. The rest is as for `makeUser`. */
export function makePiUser(context, line, { model, providers = {}, copied = true, ...options }) {
  const user = makeUser(options).install(context, ...WORKERS[line].programs);
  const agent = join(user.home, ".pi/agent");
  const local = { baseUrl: model.baseUrl, api: "openai-completions", apiKey: "dummy-local-key" };
  writeFiles(agent, {
    "models.json": JSON.stringify({
      providers: { local: { ...local, models: [{ id: "small" }] }, ...providers },
    }),
    "settings.json": JSON.stringify({
      defaultProvider: "local",
      defaultModel: "small",
      quietStartup: true,
    }),
  });
  if (copied)
    cpSync(join(ROOT, "dist/pi"), join(agent, "extensions/frontier"), { recursive: true });
  user.env.PI_OFFLINE = "1";
  const pi = (args, more?) => user.run(join(user.bin, "pi"), args, more);
  return Object.assign(user, {
    agent,
    pi,
    /** Runs one prompt to its end, and gives the session's messages. */
    async prompt(text, ...flags) {
      const { stdout, stderr, exitCode } = await pi(["--mode", "json", ...flags, "-p", text]);
      if (exitCode !== 0) throw new Error(`pi failed: ${stderr}`);
      const events = stdout.split("\n").flatMap((event) => (event ? [JSON.parse(event)] : []));
      const messages = events
        .filter(({ type }) => type === "message_end")
        .map(({ message }) => message);
      const results = messages
        .filter(({ role }) => role === "toolResult")
        .map(({ content, isError }) => ({
          text: content.map((part) => part.text).join("\n"),
          isError,
        }));
      return { messages, results, stderr };
    },
  });
}

/** One server for the session and its workers, as with a local model. Only the session is offered `delegate`. */
export function serveSession(steps, worker = () => "The port is 8080.") {
  const session = typeof steps === "function" ? steps : (seen) => steps[seen.turn] ?? "Done.";
  return serve((seen) => (seen.tools.includes("delegate") ? session(seen) : worker(seen)));
}

/** Starts pi in an 80-column terminal, on a tmux server of its own that ends with the test. */
export async function openTerminal(context, user, ...flags) {
  const server = [
    "-u",
    "-L",
    `frontier-${randomUUID().slice(0, 8)}`,
    "-f",
    join(user.home, "tmux.conf"),
  ];
  const tmux = (...args) =>
    user.run(need(context, "tmux"), [...server, ...args], { env: { TERM: "xterm-256color" } });
  writeFiles(user.home, {
    "tmux.conf": "set -gq extended-keys on\nset -gq extended-keys-format csi-u\n",
  });
  // pi warns at its start about these two, which no test uses.
  for (const name of ["fd", "rg"])
    if (!existsSync(join(user.bin, name))) symlinkSync(need(context, "true"), join(user.bin, name));
  await tmux(
    "new-session",
    "-d",
    "-x",
    "80",
    "-y",
    "60",
    "env",
    "TERM=xterm-256color",
    join(user.bin, "pi"),
    ...flags,
  );
  const { stdout: pid } = await tmux("display-message", "-p", "#{pane_pid}");
  onTestFinished(async () => {
    await tmux("kill-server");
    // pi still writes files as it exits.
    const state = async () => (await user.run("ps", ["-o", "stat=", "-p", pid])).stdout;
    await expect.poll(state, { timeout: 30_000 }).toMatch(/^(Z|$)/);
  });
  const terminal = {
    screen: async () => (await tmux("capture-pane", "-p", "-S", "-200")).stdout,
    press: (...keys) => tmux("send-keys", ...keys),
    async see(pattern) {
      await expect.poll(terminal.screen, { timeout: 30_000 }).toMatch(pattern);
      return terminal.screen();
    },
    /** The space keeps the list of completions from taking the Enter. */
    async enter(text) {
      await terminal.press("-l", `${text} `);
      await terminal.see(text.slice(0, 40));
      await terminal.press("Enter");
    },
  };
  await terminal.see(/\$[\d.]+ today/);
  return terminal;
}
