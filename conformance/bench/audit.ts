// Times the built `frontier-audit run`, start to exit, on 700 real source files and on ten copies of them.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { globSync } from "tinyglobby";
import { git } from "../support/folders.ts";
import { ROOT } from "../support/programs.ts";

const modules = join(ROOT, "node_modules");
const patterns = [
  "@mariozechner/*/dist/**/*.js",
  "{undici,protobufjs,yaml}/{lib,src,dist}/**/*.js",
  "{openai,@anthropic-ai/sdk}/src/**/*.ts",
];
const sources = globSync(patterns, {
  cwd: modules,
  ignore: ["**/{vendor,_vendor}/**"],
  followSymbolicLinks: true,
})
  .sort()
  .slice(0, 700);
const scratch = mkdtempSync(join(tmpdir(), "frontier-bench-"));
const env = { PATH: process.env.PATH, HOME: scratch };

try {
  for (const copies of [1, 10]) {
    const repository = join(scratch, `x${copies}`);
    for (let copy = 0; copy < copies; copy++) {
      for (const path of sources)
        cpSync(join(modules, path), join(repository, `${copy}`, path.replace("/dist/", "/src/")));
    }
    git(repository, "init", "-q");
    git(repository, "add", "-A");
    git(repository, "-c", "gc.auto=0", "commit", "-qm", "Start");
    const args = [
      join(ROOT, "dist/frontier-audit.mjs"),
      "run",
      repository,
      "--out",
      join(scratch, "out"),
    ];
    let summary = "";
    const times = Array.from({ length: 5 }, () => {
      const start = performance.now();
      summary = execFileSync(process.execPath, args, { env, encoding: "utf8" }).split("\n")[0];
      return Math.round(performance.now() - start);
    }).sort((a, b) => a - b);
    const megabytes =
      (copies * sources.reduce((sum, path) => sum + statSync(join(modules, path)).size, 0)) / 1e6;
    console.log(
      `${copies * sources.length} files, ${megabytes.toFixed(1)} MB: median ${times[2]} ms of ${times.join(", ")}`,
    );
    console.log(`  ${summary}; load ${loadavg()[0].toFixed(1)}`);
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
