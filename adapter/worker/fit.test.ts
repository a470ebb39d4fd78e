import fc from "fast-check";
import { expect, test } from "vitest";
import { fitView } from "./fit.ts";
import { sizeOfAll } from "./size.ts";

const text = fc
  .tuple(fc.constantFrom("word ", "0f3a", "漢字", "😀"), fc.nat(300))
  .map(([unit, count]) => unit.repeat(count));
const turns = fc.array(
  fc.record({ said: text, written: text, outputs: fc.array(text, { minLength: 1, maxLength: 3 }) }),
  { maxLength: 6 },
);

function toMessages(job, list) {
  return list.flatMap(({ said, written, outputs }, turn) => {
    const id = (at) => `${job}${turn}-${at}`;
    const tool_calls = outputs.map((_, at) => ({
      id: id(at),
      type: "function",
      function: { name: "write", arguments: JSON.stringify({ written }) },
    }));
    return [
      { role: "assistant", content: said, tool_calls },
      ...outputs.map((content, at) => ({ role: "tool", content, tool_call_id: id(at) })),
    ];
  });
}

test("any conversation is made to fit, keeps its task, marks each gap and stays one that servers accept", () => {
  const property = fc.property(turns, text, turns, fc.nat(6000), (earlier, task, later, spare) => {
    const system = { role: "system", content: "Be brief." };
    const history =
      earlier.length > 0 ? [{ role: "user", content: "before" }, ...toMessages("a", earlier)] : [];
    const own = { role: "user", content: `Task: ${task}` };
    const messages = [system, ...history, own, ...toMessages("b", later)];
    const untouched = structuredClone(messages);
    // The markers and the frames of the last turn are all that must fit beside the task.
    const budget = sizeOfAll([system, own]) + 500 + spare;
    const { messages: fitted, taskAt } = fitView({ messages, taskAt: history.length + 1 }, budget);

    expect(messages).toEqual(untouched);
    expect(sizeOfAll(fitted)).toBeLessThanOrEqual(budget);
    expect(fitted === messages).toBe(sizeOfAll(messages) <= budget);
    expect(JSON.stringify(fitted).includes("to fit the window")).toBe(fitted !== messages);
    expect(fitted.slice(0, 2)).toMatchObject([system, { role: "user" }]);
    expect(fitted[taskAt].content.endsWith(own.content)).toBe(true);
    expect(fitted.at(-1).tool_call_id).toBe(messages.at(-1).tool_call_id);
    const calls = fitted.flatMap(({ tool_calls = [] }) => tool_calls);
    expect(fitted.flatMap(({ tool_call_id }) => tool_call_id ?? [])).toEqual(
      calls.map(({ id }) => id),
    );
    expect(calls.every((call) => JSON.parse(call.function.arguments))).toBe(true);
    expect(fitted.every(({ content }) => content.isWellFormed())).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 400 });
});

test("a cut is deep and is kept, so the server reads little more than what is new", () => {
  const opening = [
    { role: "system", content: "Be brief." },
    { role: "user", content: "Task" },
  ];
  let view = { messages: opening, taskAt: 1 };
  let cached = [];
  const tokens = { fresh: 0, read: 0 };
  for (let turn = 0; turn < 30; turn++) {
    const added = toMessages(turn, [{ said: "", written: "", outputs: ["word ".repeat(1500)] }]);
    view = fitView({ ...view, messages: [...view.messages, ...added] }, 12_000);
    const changedAt = view.messages.findIndex(
      (message, at) => JSON.stringify(message) !== cached[at],
    );
    tokens.fresh += sizeOfAll(added);
    tokens.read += sizeOfAll(view.messages.slice(changedAt));
    cached = view.messages.map((message) => JSON.stringify(message));
  }
  expect(tokens.fresh).toBeGreaterThan(3 * 12_000);
  expect(tokens.read).toBeLessThan(1.5 * tokens.fresh);
});
