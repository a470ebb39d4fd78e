import { chmodSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { makeFolder } from "../../conformance/support/folders.ts";
import { findProgram, installCommand } from "./find-program.ts";

afterEach(() => vi.unstubAllEnvs());

test("npm's Windows shim is never run: Node runs the entry that it names", () => {
  const folder = join(
    makeFolder({
      "a b/pi.cmd": '@ECHO off\r\n"%_prog%"  "%dp0%\\node_modules\\pi\\cli.js" %*\r\n',
    }),
    "a b",
  );
  chmodSync(join(folder, "pi.cmd"), 0o755);
  vi.stubEnv("PATH", folder);
  expect(findProgram("pi.cmd")).toEqual([process.execPath, join(folder, "node_modules/pi/cli.js")]);
  expect(findProgram("codex")).toBeUndefined();
});

test.for([
  ["20.20.2", "@mariozechner"],
  ["22.18.0", "@mariozechner"],
  ["22.19.0", "@earendil-works"],
  ["24.1.0", "@earendil-works"],
])("on Node %s, the pi to install is %s's", ([node, scope]) => {
  expect(installCommand("pi", node)).toBe(`npm install -g ${scope}/pi-coding-agent`);
});
