import { expect, test } from "vitest";
import { readReply } from "./reply.ts";

const toEvent = (data) => `data: ${JSON.stringify(data)}\n\n`;

test("a stream that was cut off is counted up to its last whole event", () => {
  const piece = (content, predicted_n) =>
    toEvent({
      choices: [{ delta: { content } }],
      timings: { cache_n: 30, prompt_n: 70, predicted_n },
    });
  const reply = readReply(piece("One", 1) + piece(" two", 2) + piece(" three", 3).slice(0, 40));
  expect(reply.text).toBe("One two");
  expect(reply.usage).toEqual({ promptTokens: 100, cachedTokens: 30, completionTokens: 2 });
});

test("an error has no counts", () => {
  const reply = readReply('{"error": {"message": "Full"}}');
  expect(reply.error).toEqual({ message: "Full" });
  expect(reply.usage).toBeUndefined();
});
