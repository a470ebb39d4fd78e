// Frontier beside its two leading peers: interleaved, in the same real pi, against the same scripted server.
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { writeFiles } from "../support/folders.ts";
import { ROOT } from "../support/programs.ts";
import { call, startScriptedServer } from "../support/scripted-server.ts";
import {
  CACHE,
  frontier,
  interleave,
  makeBenchUser,
  median,
  printTable,
  run,
  spread,
  storeJobs,
  time,
} from "./measure.ts";
import { familyOf, makePiUser, memoryOf, NODE_24, PI, startPi } from "./pi-session.ts";

const TASK = "WORK: say done.";
const JOBS = 20;
const PEERS = { "pi-subagents": "0.88.1", "@tintinweb/pi-subagents": "0.19.0" };
// Each one's leanest general worker, in the foreground or the background.
const CALLS = {
  Frontier: (background) => ({ name: "delegate", args: { task: TASK, background } }),
  "pi-subagents": (background) => ({
    name: "subagent",
    args: { agent: "delegate", task: TASK, async: background },
  }),
  "@tintinweb/pi-subagents": (background) => ({
    name: "Agent",
    args: {
      prompt: TASK,
      description: "work",
      subagent_type: "general-purpose",
      run_in_background: background,
    },
  }),
};
const NAMES = Object.keys(CALLS);

mkdirSync(CACHE, { recursive: true });
const specs = Object.entries(PEERS).map(([name, version]) => `${name}@${version}`);
await run(
  "npm",
  [
    "install",
    "--prefix",
    CACHE,
    "--no-package-lock",
    "--ignore-scripts",
    "--legacy-peer-deps",
    ...specs,
  ],
  { cwd: CACHE, env: process.env },
);

const seen = { arrivedAt: 0, hostBytes: 0, workerBytes: 0, workers: 0, gate: undefined };
const server = await startScriptedServer(async ({ raw, body, last }) => {
  seen.arrivedAt = performance.now();
  if (
    !body.messages.some(
      ({ role, content }) => role === "user" && JSON.stringify(content).includes("HOST"),
    )
  ) {
    seen.workerBytes = Buffer.byteLength(raw);
    seen.workers++;
    await seen.gate;
    return "worker done";
  }
  seen.hostBytes = Buffer.byteLength(raw);
  const [, name, count, background] = /^HOST (\S+) (\d+) (\w+)/.exec(last) ?? [];
  if (!name) return "host done";
  const calls = Array.from({ length: Number(count) }, () => CALLS[name](background === "true"));
  if (name !== "pi-subagents" || calls.length === 1) return { calls };
  // It takes one call a turn, and has its own way to ask for many.
  const tasks = calls.map(({ args: { agent, task } }) => ({ agent, task }));
  return {
    calls: [
      {
        name: "subagent",
        args: { workflow: "parallel", args: { tasks }, async: background === "true" },
      },
    ],
  };
});

const userOf = (name) =>
  makePiUser(
    server,
    name === "bare" ? [] : [name === "Frontier" ? ROOT : join(CACHE, "node_modules", name)],
    {
      concurrency: JOBS,
    },
  );
const users = Object.fromEntries(["bare", ...NAMES].map((name) => [name, userOf(name)]));
const forEach = (names, make) => Object.fromEntries(names.map((name) => [name, make(name)]));
/** Each round's sample less bare pi's in the same round. */
const added = (samples, key, bareKey = key) =>
  forEach(NAMES, (name) =>
    samples[name].map((sample, round) => sample[key] - samples.bare[round][bareKey]),
  );
const picked = (samples, key) =>
  forEach(NAMES, (name) => samples[name].map((sample) => sample[key]));

async function measureStart(name) {
  const startedAt = performance.now();
  await run(NODE_24, [PI, "-p", "HOST"], users[name]);
  return { ms: seen.arrivedAt - startedAt, bytes: seen.hostBytes };
}

async function measureDelegations() {
  const sessions = forEach(NAMES, (name) => startPi(users[name]));
  const measures = forEach(NAMES, (name) => async () => {
    const [call] = await sessions[name].prompt(`HOST ${name} 1 false`);
    if (!call.text.includes("worker done"))
      throw new Error(`${name} did not delegate: ${call.text}`);
    return { ms: call.ms, bytes: seen.workerBytes };
  });
  const samples = await interleave(measures, 41, 5);
  await Promise.all(Object.values(sessions).map((session) => session.close()));
  return samples;
}

/** Memory after one plain turn, then with the jobs' requests held at the server. A peer may start fewer at once. */
async function measureMemory(name, background) {
  const pi = startPi(users[name]);
  await pi.prompt("HOST");
  await sleep(500);
  const sample = { idle: memoryOf(pi.pid, "Rss"), idleFamily: memoryOf(pi.pid) };
  if (name !== "bare") {
    const held = new AbortController();
    Object.assign(seen, { workers: 0, gate: once(held.signal, "abort") });
    const done = pi.prompt(`HOST ${name} ${JOBS} ${background}`);
    for (
      let quiet = 0, before = -1;
      seen.workers < JOBS && quiet < (seen.workers > 0 ? 40 : 300);
      await sleep(100)
    )
      [quiet, before] = [seen.workers === before ? quiet + 1 : 0, seen.workers];
    await sleep(500);
    const family = familyOf(pi.pid).reduce((sum, pid) => sum + memoryOf(pid), 0);
    Object.assign(sample, { busy: memoryOf(pi.pid, "Rss"), family, running: seen.workers });
    held.abort();
    await done;
    // Its workers must be gone before the next one is measured.
    for (let waits = 0; familyOf(pi.pid).length > 1 && waits < 150; waits++) await sleep(200);
  }
  await pi.close();
  return sample;
}

function compare(label, samples, unit, target, isMet) {
  const [ours, ...theirs] = NAMES.map((name) => median(samples[name]));
  const best = Math.min(...theirs);
  const ratio = target === undefined && unit === "jobs" ? "" : `${(ours / best).toFixed(2)}`;
  return [
    label,
    ...NAMES.map((name) => spread(samples[name], unit)),
    ratio,
    target ? `${target}: ${isMet(ours, best) ? "met" : "MISSED"}` : "",
  ];
}

const half = (ours, best) => ours <= best / 2;
const starts = await interleave(
  forEach(Object.keys(users), (name) => () => measureStart(name)),
  31,
  2,
);
const delegations = await measureDelegations();
const memory = await interleave(
  forEach(Object.keys(users), (name) => () => measureMemory(name, false)),
  5,
  0,
);
const behind = await interleave(
  forEach(Object.keys(users), (name) => () => measureMemory(name, true)),
  3,
  0,
);
printTable([
  ["Measure", ...NAMES, "Ours to the best", "Target"],
  compare(
    "Added to each host request",
    added(starts, "bytes"),
    "B",
    "2,200 B",
    (ours) => ours <= 2200,
  ),
  compare(
    "A worker's first request",
    picked(delegations, "bytes"),
    "B",
    "1,800 B",
    (ours) => ours <= 1800,
  ),
  compare(
    "Added to pi's start",
    added(starts, "ms"),
    "ms",
    "an eighth",
    (ours, best) => ours <= best / 8,
  ),
  compare("A delegation in a warm pi", picked(delegations, "ms"), "ms", "half", half),
  compare("Memory added to pi, idle", added(memory, "idle"), "MB", "half", half),
  compare(`Memory added to pi, ${JOBS} jobs`, added(memory, "busy", "idle"), "MB", "half", half),
  compare("… of which running at once", picked(memory, "running"), "jobs"),
  compare(
    `Memory added to pi, ${JOBS} background jobs`,
    added(behind, "busy", "idle"),
    "MB",
    "half",
    half,
  ),
  compare("… with the processes that it started", added(behind, "family", "idleFamily"), "MB"),
  compare("… of which running at once", picked(behind, "running"), "jobs"),
]);

const [fresh, stocked] = [makeBenchUser(server), makeBenchUser(server)];
await storeJobs(stocked, 1000);
// Each job finds the check failing, makes one edit, and has its patch verified and applied.
const fix = call("edit", { path: "sum.js", oldText: "a - b", newText: "a + b" });
const fixer = await startScriptedServer([fix, "Fixed."]);
const writer = makeBenchUser(fixer);
await run("git", ["init", "-q"], writer);
const timeWriteJob = () => {
  writeFiles(writer.cwd, { "sum.js": "exports.sum = (a, b) => a - b;\n" });
  return time(() =>
    frontier(writer, "delegate", "Fix.", "--write", "--verify", "grep -q + sum.js"),
  );
};
const commands = await interleave(
  {
    empty: () => time(() => run(process.execPath, ["-e", "0"], fresh)),
    delegate: () => time(() => frontier(fresh, "delegate", TASK)),
    status: () => time(() => frontier(stocked, "status")),
    write: timeWriteJob,
  },
  41,
);
const multiple = (label, name, most) => {
  const times = median(commands[name]) / median(commands.empty);
  return [
    label,
    spread(commands[name], "ms"),
    times.toFixed(2),
    most ? `${most}: ${times <= most ? "met" : "MISSED"}` : "",
  ];
};
console.log();
printTable([
  ["Whole process", "Time", "Times an empty Node", "Target"],
  multiple("`node -e 0`", "empty"),
  multiple("`frontier delegate`", "delegate", 5),
  multiple("`frontier status`, 1,000 jobs", "status", 4),
  multiple("A verified write job", "write", 20),
]);
fixer.close();
server.close();
