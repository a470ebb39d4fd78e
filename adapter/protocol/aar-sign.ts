import { createHash, createPublicKey, type KeyObject, sign } from "node:crypto";
import type { Receipt } from "./aar-schema.ts";

/**
 * Signs a record as `by`. Throws a `TypeError` for data that the signature would not cover, or that
 * parsers read differently.
 */
export function signReceipt<T extends object>(
  record: T,
  key: KeyObject,
  by: string,
): T & Pick<Receipt, "sig"> {
  assertSignable(record);
  const value = sign(null, canonicalBytes(record), key).toString("base64url");
  return { ...record, sig: { alg: "Ed25519", by, value } };
}

/**
 * The bytes that a signature covers. `onDrop` hears the path of each member that they leave out.
 */
export function canonicalBytes(record: unknown, onDrop?: (path: string) => void): Buffer {
  const order = (value: unknown, path: string): unknown => {
    if (Array.isArray(value)) return value.map((item, index) => order(item, `${path}/${index}`));
    if (typeof value !== "object" || value === null) return value;
    // An object lists index-like names first and in numeric order, which is the format's rule (not
    // RFC 8785's).
    const ordered: Record<string, unknown> = {};
    const members = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
    for (const [name, member] of members) {
      if (isUnsigned(name)) onDrop?.(`${path}/${name}`);
      else ordered[name] = order(member, `${path}/${name}`);
    }
    return ordered;
  };
  return Buffer.from(JSON.stringify(order(record, "")));
}

/**
 * The base64url SHA-256 of canonical bytes: a check's `response_sha256` from its preimage, or
 * `prior` from a record.
 */
export function canonicalHash(value: unknown): string {
  return createHash("sha256").update(canonicalBytes(value)).digest("base64url");
}

/** The DID document that publishes a key's public half. */
export function createDidDocument(did: string, key: KeyObject) {
  const id = `${did}#key-1`;
  const publicKeyJwk = createPublicKey(key).export({ format: "jwk" });
  return {
    "@context": ["https://www.w3.org/ns/did/v1", "https://w3id.org/security/suites/jws-2020/v1"],
    id: did,
    verificationMethod: [{ id, type: "JsonWebKey2020", controller: did, publicKeyJwk }],
    assertionMethod: [id],
  };
}

function isUnsigned(name: string): boolean {
  return name === "sig" || name.startsWith("_");
}

function assertSignable(record: object): void {
  // The replacer visits exactly the members that the JSON will hold. The text is not needed.
  JSON.stringify(record, function (this: unknown, name, value) {
    // An array's indexes are not names.
    const fault = findUnsignable(Array.isArray(this) ? "" : name, value);
    if (fault) {
      throw new TypeError(`The member ${JSON.stringify(name)} cannot be signed: ${fault}.`);
    }
    return value;
  });
}

function findUnsignable(name: string, value: unknown): string | undefined {
  if (isUnsigned(name)) return "signatures leave out `sig` and names that start with `_`";
  if (/^(0|[1-9]\d*)$/.test(name)) return "implementations order numeric names differently";
  if (typeof value === "number") {
    const isSafe = Math.abs(value) <= Number.MAX_SAFE_INTEGER;
    if (!isSafe) return `${value} is not a safe number`;
  }
  const texts = typeof value === "string" ? [name, value] : [name];
  return texts.some((text) => /\p{Cs}/u.test(text)) ? "it holds a lone surrogate" : undefined;
}
