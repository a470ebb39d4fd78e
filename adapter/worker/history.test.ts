import { expect, test } from "vitest";
import { closeHistory, withoutCalls } from "./history.ts";

const user = { role: "user", content: "Task" };
const answer = { role: "assistant", content: "Done." };
const call = (id) => ({ id, type: "function", function: { name: "read", arguments: "{}" } });
const calls = { role: "assistant", content: "Looking.", tool_calls: [call("a"), call("b")] };
const output = (id) => ({ role: "tool", tool_call_id: id, content: `Text ${id}` });
const WHOLE = [user, calls, output("a"), output("b"), answer];

test("a whole history stays as it is", () => {
  expect(closeHistory(WHOLE)).toEqual(WHOLE);
});

test.for([
  [1, "user assistant"],
  [2, "user assistant a b assistant"],
  [3, "user assistant a b assistant"],
  [4, "user assistant a b assistant"],
])(
  "a history that broke off after %i messages gets each output and an answer",
  ([count, order]) => {
    const orderOf = (history) =>
      closeHistory(history)
        .map(({ role, tool_call_id }) => tool_call_id ?? role)
        .join(" ");
    const broken = WHOLE.slice(0, count);
    expect(orderOf(broken)).toBe(order);
    expect(orderOf([...broken, user, answer])).toBe(`${order} user assistant`);
  },
);

test("without calls, a turn's outputs are one message from the user", () => {
  expect(withoutCalls(WHOLE)).toEqual([
    user,
    { role: "assistant", content: "Looking.\nread {}\nread {}" },
    { role: "user", content: "Text a\n\nText b" },
    answer,
  ]);
});
