// What the benchmarks share: throwaway users, interleaved timing, and tables.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { cpus, homedir, loadavg, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { writeFiles } from "../support/folders.ts";
import { ROOT } from "../support/programs.ts";

export const CLI = join(ROOT, "dist/frontier.mjs");
export const CACHE = join(homedir(), ".cache/frontier-bench");

const scratch = mkdtempSync(join(tmpdir(), "frontier-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));

/** A home, a workspace and an allow-listed environment, with every model on `server`. */
export function makeBenchUser(server, config = {}) {
  const root = mkdtempSync(join(scratch, "user-"));
  const [home, cwd] = [join(root, "home"), join(root, "work")];
  mkdirSync(cwd);
  const advisor = { usdPerDay: 1e6, callsPerSession: 1e6, maxShare: 1 };
  writeFiles(home, {
    ".frontier/config.json": JSON.stringify({ baseUrl: server.baseUrl, advisor, ...config }),
  });
  const PATH = [
    dirname(process.execPath),
    join(ROOT, "node_modules/.bin"),
    "/usr/bin",
    "/bin",
  ].join(":");
  const env = {
    PATH,
    HOME: home,
    PI_OFFLINE: "1",
    ANTHROPIC_API_KEY: "dummy",
    ANTHROPIC_BASE_URL: server.origin,
  };
  return { home, cwd, env, state: join(home, ".frontier") };
}

/** Runs a program to its end, and gives its output. Anything but success is an error: a failure is no timing. */
export async function run(file, args, { cwd, env }) {
  const child = spawn(file, args, { cwd, env, stdio: ["ignore", "pipe", "pipe"] });
  const [stdout, stderr, [code]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "exit"),
  ]);
  if (code !== 0)
    throw new Error(
      `${file} ${args.join(" ")} exited with ${code}: ${stderr}${stdout.slice(0, 500)}`,
    );
  return stdout;
}

export const frontier = (user, ...args) => run(process.execPath, [CLI, ...args], user);

/** Stores `count` finished jobs, as copies of one real one. */
export async function storeJobs(user, count) {
  const { jobId } = JSON.parse(await frontier(user, "delegate", "Say done.", "--json"));
  const record = readFileSync(join(user.state, "jobs", jobId, "job.json"), "utf8");
  for (let at = 1; at < count; at++) {
    const id = `z${at.toString(16).padStart(8, "0")}`;
    cpSync(join(user.state, "jobs", jobId), join(user.state, "jobs", id), { recursive: true });
    writeFileSync(join(user.state, "jobs", id, "job.json"), record.replace(jobId, id));
  }
  return jobId;
}

/** The milliseconds that `work` takes. */
export async function time(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Takes `rounds` samples from each measure, in turn and starting with a different one each round, after a warm-up. */
export async function interleave(measures, rounds, warmUps = 1) {
  const entries = Object.entries(measures);
  const samples = Object.fromEntries(entries.map(([name]) => [name, []]));
  for (let round = -warmUps; round < rounds; round++) {
    for (const at of entries.keys()) {
      const [name, measure] = entries[(at + round + warmUps) % entries.length];
      const sample = await measure();
      if (round >= 0) samples[name].push(sample);
    }
  }
  return samples;
}

export const quantile = (samples, share) =>
  samples.toSorted((a, b) => a - b)[Math.round(share * (samples.length - 1))];
export const median = (samples) => quantile(samples, 0.5);

/** A median with its quartiles. */
export function spread(samples, unit) {
  const [low, middle, high] = [0.25, 0.5, 0.75].map((share) => quantile(samples, share));
  const show = (value) =>
    value.toLocaleString("en", { maximumFractionDigits: Math.abs(middle) < 20 ? 1 : 0 });
  return `${show(middle)} ${unit}${low === high ? "" : ` (${show(low)} to ${show(high)})`}`;
}

/** Prints a Markdown table, and the machine that it was measured on. */
export function printTable([head, ...rows]) {
  for (const row of [head, head.map(() => "---"), ...rows]) console.log(`| ${row.join(" | ")} |`);
  console.log(
    `\nNode ${process.version}, ${cpus().length} cores of ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}.`,
  );
}
