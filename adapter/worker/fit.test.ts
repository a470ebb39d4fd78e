import fc from "fast-check";
import { expect, test } from "vitest";
import { fitMessages, sizeOfAll } from "./fit.ts";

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
    const fitted = fitMessages(messages, history.length + 1, budget);

    expect(messages).toEqual(untouched);
    expect(sizeOfAll(fitted)).toBeLessThanOrEqual(budget);
    expect(fitted === messages).toBe(sizeOfAll(messages) <= budget);
    expect(JSON.stringify(fitted).includes("to fit the window")).toBe(fitted !== messages);
    expect(fitted.slice(0, 2)).toMatchObject([system, { role: "user" }]);
    expect(fitted.some(({ content }) => content.endsWith(own.content))).toBe(true);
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
