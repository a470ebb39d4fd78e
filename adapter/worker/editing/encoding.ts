import { isUtf8 } from "node:buffer";

type Encoding = "utf-8" | "utf-16le" | "utf-16be";

/** A file taken apart so that its bytes can be put together again exactly. */
export interface TextFile {
  /** What a model sees: line feeds only, and U+FFFD for each stray byte. */
  text: string;
  /** The same text, offset for offset, with each stray byte kept as a lone surrogate. */
  exact: string;
  /** The real ending of each line that has one. */
  endings: string[];
  encoding: Encoding;
  /** Whether the file holds stray bytes, which are those that are not valid UTF-8. */
  hasStrays: boolean;
  /** The byte-order mark, if there is one. */
  head: Buffer;
  /** The half character at the end of a UTF-16 file of odd length. */
  tail: Buffer;
}

/** A run of stray bytes in `exact`. Valid UTF-8 never decodes to a lone surrogate. */
export const STRAYS = /[\udc80-\udcff]+/gu;

const STRAY_BASE = 0xdc00;
const MARKS: [Encoding, Buffer][] = [
  ["utf-8", Buffer.from([0xef, 0xbb, 0xbf])],
  ["utf-16le", Buffer.from([0xff, 0xfe])],
  ["utf-16be", Buffer.from([0xfe, 0xff])],
];

/** The file as a model sees it: no byte-order mark, and a line feed for each line ending. */
export function textOf(bytes: Buffer): string {
  return decodeFile(bytes).text;
}

/** Takes a file apart. */
export function decodeFile(bytes: Buffer): TextFile {
  const marked = MARKS.find(([, mark]) => mark.equals(bytes.subarray(0, mark.length)));
  const [encoding, head] = marked ?? ["utf-8", Buffer.alloc(0)];
  const end = encoding === "utf-8" ? bytes.length : bytes.length - (bytes.length % 2);
  const body = bytes.subarray(head.length, end);
  const hasStrays = encoding === "utf-8" && !isUtf8(body);
  const decoded = hasStrays ? decodeWithStrays(body) : decode(body, encoding);
  // A lone carriage return ends a line only in a file with no line feed, as it does for `read`.
  const ending = decoded.includes("\n") ? /\r?\n/g : /\r/g;
  const endings = decoded.match(ending) ?? [];
  const exact = decoded.replace(ending, "\n");
  const text = hasStrays ? exact.replace(STRAYS, (run) => "\uFFFD".repeat(run.length)) : exact;
  return { text, exact, endings, encoding, hasStrays, head, tail: bytes.subarray(end) };
}

/** The bytes of `content`, which has its real line endings, stored in the way that `file` was. */
export function encodeLike(file: TextFile, content: string): Buffer {
  const body = file.hasStrays ? encodeWithStrays(content) : encode(content, file.encoding);
  return Buffer.concat([file.head, body, file.tail]);
}

function decode(body: Buffer, encoding: Encoding): string {
  if (encoding === "utf-16be") return Buffer.from(body).swap16().toString("utf16le");
  return body.toString(encoding);
}

function encode(content: string, encoding: Encoding): Buffer {
  if (encoding === "utf-16be") return Buffer.from(content, "utf16le").swap16();
  return Buffer.from(content, encoding);
}

function decodeWithStrays(body: Buffer): string {
  // Each candidate is a lead byte with as many continuation bytes as it calls for, or one byte.
  const candidates =
    /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;
  return body.toString("latin1").replace(candidates, (candidate) => {
    const bytes = Buffer.from(candidate, "latin1");
    if (isUtf8(bytes)) return bytes.toString();
    return String.fromCharCode(...[...bytes].map((byte) => STRAY_BASE + byte));
  });
}

function encodeWithStrays(content: string): Buffer {
  const byteString = content.replace(/\P{ASCII}/gu, (character) => {
    const byte = character.charCodeAt(0) - STRAY_BASE;
    const isStray = byte >= 0x80 && byte <= 0xff;
    return isStray ? String.fromCharCode(byte) : Buffer.from(character).toString("latin1");
  });
  return Buffer.from(byteString, "latin1");
}
