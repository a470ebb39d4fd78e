import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import fc from "fast-check";
import { expect, test } from "vitest";
import { reduceHealth } from "../adapter/protocol/health.ts";
import { makeFolder } from "./support/folders.ts";
import { anyRecords, makeRecord } from "./support/health-records.ts";
import { need, ROOT } from "./support/programs.ts";

const BINDING = join(ROOT, "conformance/python");
const PYTHON = `import json, sys
from frontier_protocol import parse_strict_json, reduce_health
for line in sys.stdin.buffer: print(json.dumps(reduce_health(parse_strict_json(line.decode()))))`;
const NODE = `import { parseStrictJson, reduceHealth } from "./adapter/protocol/index.ts";
const lines = require("node:fs").readFileSync(0, "utf8").split("\\n");
console.log(lines.map((line) => JSON.stringify(reduceHealth(parseStrictJson(line)))).join("\\n"));`;

/** One report for each line, printed by one serializer so that the order of keys is compared too. */
function reduceWith(program, args, lines, options) {
  const output = execFileSync(program, args, {
    input: lines.join("\n"),
    encoding: "utf8",
    maxBuffer: 2 ** 28,
    ...options,
  });
  return output
    .trimEnd()
    .split("\n")
    .map((line) => JSON.stringify(JSON.parse(line)));
}

function fixtureLines(folder) {
  return readdirSync(folder).map((name) =>
    readFileSync(join(folder, name), "utf8").replace(/[\r\n]/g, ""),
  );
}

test("both reducers give identical reports on the fixtures and 10,000 records, in three time zones", (context) => {
  const python = need(context, "python3");
  const script = join(makeFolder(), "reduce.cjs");
  const stdin = { contents: NODE, resolveDir: ROOT };
  buildSync({
    stdin,
    outfile: script,
    bundle: true,
    platform: "node",
    mainFields: ["module", "main"],
  });
  const lines = [
    ...fixtureLines(join(ROOT, "conformance/runtime-health/records")),
    ...["60.0", "6e1", "1e300", "1e999", "9007199254740993"].map((limit) =>
      JSON.stringify(makeRecord()).replace(":60", `:${limit}`),
    ),
    ...fc
      .sample(anyRecords, { seed: 1, numRuns: 10_000 })
      .map((record) => JSON.stringify(record ?? null)),
  ];
  let wanted: string[] | undefined;
  for (const TZ of ["UTC", "Asia/Tokyo", "America/St_Johns"]) {
    const options = { cwd: BINDING, env: { ...process.env, TZ } };
    for (const [program, ...args] of [
      [process.execPath, script],
      [python, "-B", "-c", PYTHON],
    ]) {
      const reports = reduceWith(program, args, lines, options);
      wanted ??= reports;
      expect(reports).toHaveLength(lines.length);
      const index = reports.findIndex((report, at) => report !== wanted[at]);
      expect(reports[index], `${program} in ${TZ} on ${lines[index]}`).toBe(wanted[index]);
    }
  }
  for (const status of ["invalid", "halted", "blocked", "propose_only", "degraded", "pass"]) {
    expect(
      wanted.filter((report) => report.startsWith(`{"status":"${status}"`)).length,
      status,
    ).toBeGreaterThan(100);
  }
});

test("both reducers give identical reports on the SDK's fixtures", (context) => {
  const lines = fixtureLines(join(need(context, "upstream data"), "health/fixtures"));
  expect(
    reduceWith(need(context, "python3"), ["-B", "-c", PYTHON], lines, { cwd: BINDING }),
  ).toEqual(lines.map((line) => JSON.stringify(reduceHealth(JSON.parse(line)))));
});

test("the package installs offline, typed and with no dependency", (context) => {
  const python = need(context, "python");
  const [source, target] = [makeFolder(), makeFolder()];
  cpSync(BINDING, source, { recursive: true, filter: (path) => !path.endsWith("_cache") });
  execFileSync(python, [
    "-m",
    "pip",
    "install",
    "-q",
    "--no-index",
    "--no-build-isolation",
    "--target",
    target,
    source,
  ]);
  expect(readdirSync(target).sort()).toEqual([
    "frontier_protocol",
    "frontier_protocol-0.1.0.dist-info",
  ]);
  expect(existsSync(join(target, "frontier_protocol/py.typed"))).toBe(true);
  const [report] = reduceWith(python, ["-S", "-c", PYTHON], [JSON.stringify(makeRecord())], {
    cwd: target,
  });
  expect(JSON.parse(report).status).toBe("pass");
});
