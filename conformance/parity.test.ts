// The same cases through pi, MCP and the command line give the same words and the same outcome.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { makeRepository } from "./support/folders.ts";
import { connect } from "./support/hosts.ts";
import { makePiUser } from "./support/pi.ts";
import { call } from "./support/scripted-server.ts";
import { serve } from "./support/user.ts";

const FILES = { "app.conf": "host=a\nport=8080\n", ".env": "A=1\n" };
const EDIT = [call("write", { path: "app.conf", content: "port=9090\n" }), "Changed the port."];
const ADVISE = "consult_advisor";

const CASES = [
  {
    name: "advice",
    tool: ADVISE,
    args: { question: "How?", files: ["app.conf:2-2"] },
    says: /^Use a lock\./,
  },
  {
    name: "a spent budget",
    ...{ tool: ADVISE, args: { question: "How?" }, config: { advisor: { usdPerDay: 0 } } },
    ...{ says: /usdPerDay/, exitCode: 2 },
  },
  {
    name: "a secret file",
    tool: ADVISE,
    args: { question: "How?", files: [".env"] },
    says: /\.env/,
    exitCode: 2,
  },
  {
    name: "an answer",
    args: { task: 'Port? `x` $(y) "z"', files: ["app.conf"] },
    says: /^It is 8080/,
  },
  {
    name: "a missing file",
    args: { task: "Port?", files: ["gone.conf"] },
    says: /gone\.conf/,
    exitCode: 1,
  },
  { name: "an unknown model", args: { task: "Port?", model: "huge" }, says: /huge/, exitCode: 1 },
  {
    name: "a backend's error",
    ...{
      args: { task: "Port?" },
      worker: [{ status: 400, body: { error: { message: "No template" } } }],
    },
    ...{ says: /^Failed: .*No template/, exitCode: 1 },
  },
  {
    name: "a verified edit",
    ...{ args: { task: "Move it", write: true, verify: "grep -q 9090 app.conf" }, worker: EDIT },
    ...{ says: /Check: passed.*\nApplied\./, leaves: "port=9090\n" },
  },
];

const DOORS = {
  async pi(user) {
    const { results, messages } = await user.prompt("Go.");
    // pi draws a refusal as a warning, so it is marked in the details and not as an error.
    const refused = messages.some(({ details }) => details?.outcome === "refused");
    return { ...results[0], isError: results[0].isError || refused };
  },
  mcp: async (user, tool, args) => (await connect(user)).call(tool, args),
  async cli(user, tool, { question, task, files = [], ...rest }) {
    const flags = Object.entries(rest).map(([key, value]) =>
      value === true ? `--${key}` : `--${key}=${value}`,
    );
    const words = [
      tool === ADVISE ? "consult" : tool,
      question ?? task,
      ...files.map((file) => `--file=${file}`),
    ];
    const { stdout, stderr, exitCode } = await user.frontier([...words, ...flags]);
    return {
      text: `${stdout}\n${stderr.replace(/Job \w+ is under way\./, "")}`,
      isError: exitCode !== 0,
      exitCode,
    };
  },
};

test.for(CASES)("$name", async (row, context) => {
  const {
    tool = "delegate",
    args,
    config,
    worker = ["It is 8080 (app.conf:2)."],
    exitCode = 0,
  } = row;
  const [backend, advisor] = [await serve(worker), await serve(["Use a lock."])];
  const model = await serve([call(tool, args), "Done."]);
  const results = await Promise.all(
    Object.values(DOORS).map(async (door) => {
      const user = makePiUser(context, "pi 1.11", {
        model,
        backend,
        advisor,
        config,
        workspace: makeRepository(FILES),
      });
      const { text, isError, ...rest } = await door(user, tool, args);
      if ("exitCode" in rest) expect(rest.exitCode).toBe(exitCode);
      const [job] = (await user.json(["status"])).jobs;
      let same = text.trim().replace(/\n+/g, "\n");
      for (const own of [job?.jobId, user.workspace, user.home])
        if (own) same = same.replaceAll(own, "OWN");
      // Only now, since a random name may end like a duration.
      same = same.replace(/[\d.]+s\b|\d+(?= in,)/g, "N");
      return {
        text: same,
        isError,
        status: job?.status,
        file: readFileSync(join(user.workspace, "app.conf"), "utf8"),
      };
    }),
  );
  const file = row.leaves ?? FILES["app.conf"];
  expect(results[0]).toMatchObject({
    text: expect.stringMatching(row.says),
    isError: exitCode !== 0,
    file,
  });
  expect(results).toEqual([results[0], results[0], results[0]]);
});
