// Interactive pi, as a person sees it at 80 columns. FRONTIER_TEST_CAPTURES names a folder to keep the screens in.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { makeRepository, writeFiles } from "./support/folders.ts";
import { makePiUser, openTerminal, PI_LINES, serveSession } from "./support/pi.ts";
import { call, HANG } from "./support/scripted-server.ts";
import { serve } from "./support/user.ts";
import { toEvents } from "./support/wire-formats.ts";

const FILES = {
  "src/cache.ts":
    "export async function get(key) {\n  if (!cache.has(key)) cache.set(key, await load(key));\n  return cache.get(key);\n}\n",
  "ci.log": "ok parses the config\nFAIL loads each key once: expected 1 call, got 2\n",
};
const ADVICE =
  "Two callers both pass the has() check while load() is pending. Cache the promise, not the value, and delete the entry if it rejects.";

function keep(line, name, screen) {
  const folder = process.env.FRONTIER_TEST_CAPTURES;
  if (folder) writeFiles(folder, { [`${line.replace(" ", "-")}-${name}.txt`]: screen });
}

describe.for(PI_LINES)("%s", (line) => {
  test("shows a running job, a consult, a refusal and the footer, and lets the user allow one call", async (context) => {
    const waiting = [];
    const model = await serveSession(
      [
        call("delegate", { task: "Which test fails, and why?", files: ["ci.log"] }),
        call("consult_advisor", {
          question: "Why is load() called twice for one key?",
          files: ["src/cache.ts"],
        }),
        "It is a race in get(). I will cache the promise.",
        call("consult_advisor", { question: "Should the cache also expire entries?" }),
        call("consult_advisor", { question: "Is a Map enough?" }),
        "I will leave expiry out.",
        call("consult_advisor", { question: "What else could break?" }),
        "That is all.",
      ],
      () => new Promise((resolve) => waiting.push(resolve)),
    );
    const long = Array.from({ length: 12 }, (_, at) => `Step ${at + 1}.`).join("\n");
    const advisor = await serve((seen) => (seen.last.includes("What else") ? long : ADVICE));
    const config = { advisor: { callsPerSession: 1 } };
    const user = makePiUser(context, line, {
      model,
      advisor,
      config,
      workspace: makeRepository(FILES),
    });
    const terminal = await openTerminal(context, user);
    expect(await terminal.screen()).toContain("Frontier · $0.00 today");

    await terminal.enter("CI is red. Find out why.");
    keep(
      line,
      "job",
      await terminal.see(
        /delegate Which test fails, and why\?\s+files: ci.log\s+job \w+ · turn 1 .* [1-9]\.\ds/,
      ),
    );
    await expect.poll(() => waiting.length, { timeout: 30_000 }).toBe(1);
    waiting.pop()('"loads each key once" expected 1 call and got 2 (ci.log:2).');
    await terminal.see("I will cache the promise.");
    keep(line, "consult", await terminal.see(/Frontier 9\d:\d+ · \$0\.00[1-9]\d today/));
    expect(await terminal.screen()).toMatch(
      /if it rejects\.\s+anthropic\/claude-opus-4-7 · \d+ in/,
    );

    await terminal.enter("Should it expire?");
    keep(line, "confirm", await terminal.see(/Allow this one consult\?[\s\S]*You can raise/));
    await terminal.press("Enter");
    // The second refusal in a row asks nothing.
    keep(
      line,
      "refusal",
      await terminal.see(/(used its 1 consult[\s\S]*){2}I will leave expiry out/),
    );
    expect(advisor.requests).toHaveLength(1);

    await terminal.enter("Anything else?");
    await terminal.see("Allow this one consult?");
    await terminal.press("Down", "Enter");
    expect(
      await terminal.see(/Step 6\.\s+… 6 more lines, ctrl\+o to expand[\s\S]*That is all/),
    ).not.toContain("Step 7");
    await terminal.press("C-o");
    await terminal.see("Step 12.");
    expect(advisor.requests).toHaveLength(2);
  });

  test("streams advice, and Esc cancels a tool call or a command", async (context) => {
    let hungUp = 0;
    const advisor = await serve(({ path }) => (response) => {
      response.on("close", () => hungUp++).writeHead(200, { "content-type": "text/event-stream" });
      response.write(toEvents(path, { text: "First, look at" }).slice(0, 3).join(""));
    });
    const model = await serveSession([call("consult_advisor", { question: "Why?" })], () => HANG);
    const user = makePiUser(context, line, { model, advisor });
    const terminal = await openTerminal(context, user);
    await terminal.enter("Go.");
    await terminal.see("First, look at");
    await terminal.press("Escape");
    await terminal.see("The consult was cancelled.");
    await expect.poll(() => hungUp).toBe(1);

    await terminal.enter("/frontier:delegate Wait for ever");
    keep(line, "command", await terminal.see(/esc to cancel\)\s+job \w+ · turn 1/));
    await terminal.press("Escape");
    await terminal.see("The job was cancelled.");
    expect((await user.json(["status"])).jobs).toMatchObject([{ status: "cancelled" }]);
  });

  test("the footer keeps a remote worker's tokens out of the local share", async (context) => {
    const model = await serve([{ text: "Hello.", usage: { input: 290, output: 10 } }]);
    const backend = await serve([{ text: "Three.", usage: { input: 690, output: 10 } }]);
    const terminal = await openTerminal(
      context,
      makePiUser(context, line, { model, backend, config: { local: false } }),
    );
    await terminal.enter("Go.");
    await terminal.see("Frontier 100:0 ·");
    await terminal.enter("/frontier:delegate -m small Count the files");
    expect(await terminal.see(/Three\.[\s\S]*% remote/)).toContain("Frontier 30:0, 70% remote ·");
  });

  test("a background job wakes the model once, and one that spans a reload is told once", async (context) => {
    const waiting = [];
    const model = await serveSession(
      [
        call("delegate", { task: "List every caller of load()", background: true }),
        "Started.",
        "Noted.",
      ],
      () => new Promise((resolve) => waiting.push(resolve)),
    );
    const user = makePiUser(context, line, { model, workspace: makeRepository(FILES) });
    const terminal = await openTerminal(context, user);
    const finish = async (answer) => {
      await expect.poll(() => waiting.length, { timeout: 30_000 }).toBe(1);
      waiting.pop()(answer);
    };
    await terminal.enter("Who calls load()?");
    keep(line, "background", await terminal.see(/Started\.[\s\S]*1 job running/));
    await finish("Only get() calls it.");
    keep(
      line,
      "notice",
      await terminal.see(
        /Background job \w+ completed[\s\S]*Only get\(\) calls it\.[\s\S]*Noted\./,
      ),
    );

    await terminal.enter("/frontier:delegate --background Count the files");
    await terminal.see("1 job running");
    await terminal.enter("/reload");
    await terminal.see(/Reloaded[\s\S]*1 job running/);
    await finish("There are two.");
    await terminal.see(/There are two\.[\s\S]*today$/m);
    await terminal.enter("Thanks.");
    await terminal.see("Done.");
    const { raw, last } = model.requests.at(-1);
    expect(last).toBe("Thanks.");
    expect(raw.match(/Only get\(\) calls it|There are two/g)).toEqual([
      "Only get() calls it",
      "There are two",
    ]);
  });

  test("a person trusts a config, then reads, applies and undoes a patch, with the id completed", async (context) => {
    const model = await serveSession([], ({ turn }) =>
      turn ? "Written." : call("write", { path: "a.txt", content: "new\n" }),
    );
    const workspace = makeRepository({
      "a.txt": "old\n",
      "frontier.config.json": '{"advisor": {"usdPerDay": 50}}',
    });
    const user = makePiUser(context, line, { model, workspace });
    const terminal = await openTerminal(context, user);
    const read = () => readFileSync(join(workspace, "a.txt"), "utf8");
    await terminal.enter("/frontier:trust");
    await terminal.see("advisor.usdPerDay: 50");
    await terminal.press("Enter");
    await terminal.see("Trusted, until the file changes.");

    await terminal.enter("/frontier:delegate --write --no-apply Replace the text");
    const [, jobId] = /job (\w+) · editor · small/.exec(
      await terminal.see(/Not applied[\s\S]*\/frontier:apply/),
    );
    await terminal.press("-l", `/frontier:diff ${jobId[0]}`);
    await terminal.see(new RegExp(`${jobId} +completed: Replace the text`));
    await terminal.press("Tab");
    await terminal.see(`/frontier:diff ${jobId}`);
    await terminal.press("Enter");
    keep(line, "diff", await terminal.see(/-old\s+\+new/));
    expect(read()).toBe("old\n");
    await terminal.enter(`/frontier:apply ${jobId}`);
    await terminal.see("Applied the patch");
    expect(read()).toBe("new\n");
    await terminal.enter(`/frontier:undo ${jobId}`);
    await terminal.see("Took back the patch");
    expect(read()).toBe("old\n");
    await terminal.enter("/frontier:usage");
    keep(line, "usage", await terminal.see("By model"));
  });
});
