import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { useInstallation } from "../../conformance/support/in-process.ts";
import { HANG } from "../../conformance/support/scripted-server.ts";
import { serve } from "../../conformance/support/user.ts";
import { toEvents } from "../../conformance/support/wire-formats.ts";
import { chat } from "./chat.ts";
import { emptyReply } from "./reply.ts";

async function ask({ baseUrl }, waits = {}) {
  const reply = emptyReply();
  const connection = {
    baseUrl,
    apiKey: undefined,
    signal: new AbortController().signal,
    firstByteMs: 0,
    idleMs: 0,
    ...waits,
  };
  await chat(connection, { model: "small", messages: [] }, reply);
  return reply;
}

test("silence before and after the first byte have deadlines of their own", async () => {
  const mute = await serve([HANG]);
  const stalled = await serve([(response) => response.writeHead(200).write(": hello\n\n")]);
  await Promise.all([
    expect(ask(mute, { firstByteMs: 200 })).rejects.toThrow(`${mute.origin} was silent for 0.2 s.`),
    expect(ask(stalled, { idleMs: 300 })).rejects.toThrow(
      `${stalled.origin} was silent for 0.3 s.`,
    ),
  ]);
});

test("a reply is the same however its bytes are split, with either line ending", async () => {
  let pieces = [];
  const server = await serve(() => async (response) => {
    for (const piece of pieces) await new Promise((written) => response.write(piece, written));
    response.end();
  });
  const property = fc.asyncProperty(
    fc.string({ unit: "binary", minLength: 1 }),
    fc.integer({ min: 1, max: 40 }),
    fc.boolean(),
    async (text, size, crlf) => {
      const events = toEvents("/chat/completions", {
        text,
        calls: [{ name: "read", args: { path: text } }],
      }).join("");
      const bytes = Buffer.from(crlf ? events.replaceAll("\n", "\r\n") : events);
      pieces = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
        bytes.subarray(at * size, (at + 1) * size),
      );
      const reply = await ask(server);
      expect([reply.text, JSON.parse(reply.toolCalls[0].function.arguments).path]).toEqual([
        text,
        text,
      ]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test("tool calls are joined by index, and parted by id where a server numbers them all 0", async () => {
  const deltas = [
    { index: 0, id: "a", function: { name: "read", arguments: '{"path":' } },
    { index: 0, function: { arguments: '"x"}' } },
    { index: 0, id: "b", function: { name: "grep", arguments: { pattern: "y" } } },
  ];
  const chunks = [
    { model: "small", choices: null },
    ...deltas.map((call) => ({ choices: [{ delta: { tool_calls: [call] } }] })),
    { model: "keepalive", choices: [{ delta: {}, finish_reason: "tool_calls" }] },
  ];
  const reply = await ask(
    await serve([
      (response) =>
        response.end(chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join("")),
    ]),
  );
  expect(reply.model).toBe("small");
  expect(reply.toolCalls.map((call) => call.function)).toEqual([
    { name: "read", arguments: '{"path":"x"}' },
    { name: "grep", arguments: '{"pattern":"y"}' },
  ]);
});

test("with no deadline, a silence outlasts the idle limit of a new or a reused connection", async () => {
  const server = await serve(() => sleep(2300, "late"));
  expect([(await ask(server)).text, (await ask(server)).text]).toEqual(["late", "late"]);
});

test("any address but loopback goes through the proxy, with the same deadlines", async ({
  onTestFinished,
}) => {
  const replies = [
    "through the proxy",
    HANG,
    (response) => response.writeHead(200).write(": hello\n\n"),
  ];
  const target = await serve(() => replies.shift());
  const asked = [];
  const proxy = createServer().on("connect", ({ url }, socket) => {
    asked.push(url);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(connect(new URL(target.origin).port, "127.0.0.1")).pipe(socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  useInstallation({ env: { HTTP_PROXY: "not an address" } });
  await expect(ask({ baseUrl: "http://models.example.test/v1" })).rejects.toThrow(
    "A proxy variable is not an address.",
  );
  useInstallation({ env: { HTTP_PROXY: `http://127.0.0.1:${proxy.address().port}` } });
  expect((await ask({ baseUrl: "http://models.example.test/v1" })).text).toBe("through the proxy");
  expect(asked).toEqual(["models.example.test:80"]);
  for (const waits of [{ firstByteMs: 500 }, { idleMs: 500 }]) {
    await expect(ask({ baseUrl: "http://models.example.test/v1" }, waits)).rejects.toThrow(
      "was silent for 0.5 s.",
    );
  }
});
