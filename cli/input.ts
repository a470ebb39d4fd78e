import { createWriteStream, fstatSync, mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { decodeText, FrontierError, type Host } from "../adapter/index.ts";
import type { Call } from "./call.ts";

/** A model call's text, any piped input beside it, and a host that Ctrl-C aborts. */
interface ModelCall {
  text: string;
  piped?: string;
  host: Host;
}

const MAX_PIPED_BYTES = 2 * 1024 ** 3;
const MAX_TEXT_BYTES = 32 * 1024 ** 2;

/**
 * Runs a command that calls a model. Piped input is spooled to a file, since it may be far too
 * large to hold.
 */
export async function withModelCall<T>(
  { words, host }: Call,
  work: (call: ModelCall) => Promise<T>,
): Promise<T> {
  const stdin = fstatSync(0);
  const folder = stdin.isCharacterDevice() ? undefined : mkdtempSync(join(tmpdir(), "frontier-"));
  const stopped = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => stopped.abort());
  try {
    const piped = folder && (await spool(join(folder, "stdin"), stopped.signal));
    // With no words, the piped input is the text itself.
    const given =
      piped && words.length === 0 ? { text: readText(piped) } : { text: words.join(" "), piped };
    return await work({ ...given, host: { ...host, signal: stopped.signal } });
  } finally {
    if (folder) rmSync(folder, { recursive: true, force: true });
  }
}

async function spool(path: string, signal: AbortSignal): Promise<string | undefined> {
  const hint = setTimeout(() => {
    process.stderr.write("Reading piped input until it ends. If there is none, add </dev/null.\n");
  }, 3000);
  let bytes = 0;
  async function* count(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      clearTimeout(hint);
      bytes += chunk.length;
      if (bytes > MAX_PIPED_BYTES) {
        throw new FrontierError(
          "input_too_large",
          "The piped input is over 2 GB. Pipe it through grep or tail first.",
        );
      }
      yield chunk;
    }
  }
  try {
    await pipeline(process.stdin, count, createWriteStream(path, { mode: 0o600 }), { signal });
  } catch (error) {
    throw signal.aborted ? new FrontierError("cancelled", "The call was cancelled.") : error;
  } finally {
    clearTimeout(hint);
  }
  return bytes > 0 ? path : undefined;
}

function readText(path: string): string {
  if (statSync(path).size <= MAX_TEXT_BYTES) return decodeText(readFileSync(path));
  throw new FrontierError(
    "input_too_large",
    "With no words given, the piped input is the text, and it is over 32 MB. " +
      "Say what to do with it.",
  );
}
