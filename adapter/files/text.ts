import { closeSync, openSync, readSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { makeDecoder } from "../base/decode.ts";
import { FrontierError, Refusal } from "../base/errors.ts";

const CHUNK_BYTES = 65_536;
const MAX_LINE_CHARS = 4_000_000;
const BUSY_MS = 10;

let pausedAt = 0;

/** Refuses a file whose start holds a NUL character, which is git's test for binary too. */
export function refuseBinary({ name, path }: { name: string; path: string }): void {
  const [head = ""] = readChunks(path, 8000);
  if (!head.includes("\0")) return;
  throw new Refusal(
    "binary_file",
    `${name} is refused: it is binary (it holds NUL bytes). Convert it or leave it out.`,
  );
}

/** Streams the lines of a file in batches, without their endings. Lines `from` to `to`, where given. */
export async function* readLines(
  {
    path,
    name = path,
    from = 1,
    to = Infinity,
  }: { path: string; name?: string; from?: number; to?: number },
  signal?: AbortSignal,
): AsyncGenerator<string[]> {
  let rest = "";
  let count = 0;
  const select = (lines: string[]) => {
    const before = count;
    count += lines.length;
    return lines.slice(Math.max(0, from - 1 - before), to - before);
  };
  for (const chunk of readChunks(path, CHUNK_BYTES)) {
    await pause(signal);
    const lines = chunk.split("\n");
    lines[0] = rest + lines[0];
    if (lines[0].length > MAX_LINE_CHARS) {
      const problem = `Line ${count + 1} of ${name} is over the limit of 4 million characters`;
      throw new FrontierError(
        "line_too_long",
        `${problem}. Break it into lines first, with jq or fold for example.`,
      );
    }
    rest = lines.pop() ?? "";
    const batch = select(lines).map(dropReturn);
    if (batch.length) yield batch;
    if (count >= to) return;
  }
  // A carriage return ends a line only in a file with no line feed. Elsewhere it redraws one.
  if (rest) yield select(count ? [dropReturn(rest)] : dropReturn(rest).split("\r"));
}

/** Obeys the signal, and lets the event loop turn when it has been held for long. */
export async function pause(signal?: AbortSignal): Promise<void> {
  if (performance.now() - pausedAt > BUSY_MS) {
    await setImmediate();
    pausedAt = performance.now();
  }
  signal?.throwIfAborted();
}

// Blocking reads of this size are several times faster over many small files than the thread pool.
function* readChunks(path: string, size: number): Generator<string> {
  const file = openSync(path, "r");
  try {
    const buffer = Buffer.allocUnsafe(size);
    let length = readSync(file, buffer);
    const decoder = makeDecoder(buffer.subarray(0, length));
    for (; length; length = readSync(file, buffer))
      yield decoder.decode(buffer.subarray(0, length), { stream: true });
    yield decoder.decode();
  } finally {
    closeSync(file);
  }
}

function dropReturn(line: string): string {
  return line.endsWith("\r") ? line.slice(0, -1) : line;
}
