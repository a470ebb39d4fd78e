import type { TextDecoder as Decoder } from "node:util";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";

/** The text of a whole file: UTF-8, or what its byte-order mark says. */
export function decodeText(bytes: Uint8Array): string {
  return makeDecoder(bytes).decode(bytes);
}

/** A decoder for the file that starts with `head`. */
export function makeDecoder(head: Uint8Array): Decoder {
  return new TextDecoder(getBOMEncoding(head) ?? "utf-8");
}
