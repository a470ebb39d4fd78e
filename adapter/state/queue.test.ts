import { readFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { execaNode } from "execa";
import fc from "fast-check";
import { expect, test } from "vitest";
import { makeFolder } from "../../conformance/support/folders.ts";
import { inQueue, listQueue } from "./queue.ts";

test("across processes, some of which die in their place, a queue keeps its limit and its order", async () => {
  const outfile = join(makeFolder(), "queue-user.mjs");
  const banner = {
    js: 'import{createRequire as c}from"node:module";const require=c(import.meta.url),__filename="";',
  };
  buildSync({
    entryPoints: ["conformance/fixtures/queue-user.ts"],
    outfile,
    bundle: true,
    platform: "node",
    format: "esm",
    banner,
  });
  const user = fc.record({
    holds: fc.array(fc.nat(8), { minLength: 8, maxLength: 12 }),
    dies: fc.boolean(),
  });
  const users = fc.array(user, { minLength: 4, maxLength: 6 });
  const property = fc.asyncProperty(
    fc.integer({ min: 1, max: 3 }),
    users,
    async (places, users) => {
      const log = join(makeFolder(), "log");
      const plans = users.map(({ holds, dies }) => [...holds, dies ? -5 : 5]);
      await Promise.all(
        plans.map((holds) =>
          execaNode(outfile, [log, places, ...holds].map(String), { reject: false }),
        ),
      );
      const events = readFileSync(log, "utf8")
        .trim()
        .split("\n")
        .map((line) => line.split(" "));
      const [present, inside, ahead] = [new Set(), new Set(), new Map()];
      const gone = new Set();
      for (const [event, who] of events) {
        if (event === "joining") ahead.set(who, [...present]);
        if (event === "joined") present.add(who);
        if (event === "in") {
          expect(inside.add(who).size).toBeLessThanOrEqual(places);
          expect(ahead.get(who).filter((other) => !gone.has(other)).length).toBeLessThan(places);
        }
        if (event === "out" && inside.delete(who)) gone.add(who);
      }
      expect(gone.size).toBe(plans.flat().length);
      expect(listQueue("test")).toEqual([]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 6, endOnFailure: true });
});

test("a waiter that gives up, and a holder that throws, leave the queue", async () => {
  const stopped = new AbortController();
  const failing = inQueue("own", { label: "a" }, async () => {
    const waiting = inQueue("own", { label: "b", signal: stopped.signal }, () => "ran");
    expect(listQueue("own")).toEqual(["a", "b"]);
    stopped.abort(new Error("gave up"));
    await waiting;
  });
  await expect(failing).rejects.toThrow("gave up");
  expect(listQueue("own")).toEqual([]);
});
