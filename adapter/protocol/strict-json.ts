import { printParseErrorCode, visit } from "jsonc-parser";

const MAX_DEPTH = 64;

/**
 * `JSON.parse` for evidence, where two readers must never see different values. It accepts a byte
 * order mark, and throws a `SyntaxError` naming the line for bad syntax, a repeated key or more
 * than 64 levels of nesting.
 */
export function parseStrictJson(text: string): unknown {
  const json = text.replace(/^\uFEFF/, "");
  // The keys seen so far in each object or array that is still open.
  const open: Set<string>[] = [];
  const enter = (_offset: number, _length: number, line: number) => {
    open.push(new Set());
    if (open.length > MAX_DEPTH) refuse(line, `nested more than ${MAX_DEPTH} levels deep`);
  };
  visit(
    json,
    {
      onObjectBegin: enter,
      onArrayBegin: enter,
      onObjectEnd: () => open.pop(),
      onArrayEnd: () => open.pop(),
      onObjectProperty(key, _offset, _length, line) {
        if (open.at(-1)?.has(key)) refuse(line, `duplicate key ${JSON.stringify(key)}`);
        open.at(-1)?.add(key);
      },
      onError: (code, _offset, _length, line) =>
        refuse(line, `not valid JSON (${printParseErrorCode(code)})`),
    },
    { disallowComments: true },
  );
  return JSON.parse(json);
}

function refuse(line: number, problem: string): never {
  throw new SyntaxError(`line ${line + 1}: ${problem}`);
}
