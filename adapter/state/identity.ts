import { createPrivateKey, generateKeyPairSync, type KeyObject } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { decodeText } from "../base/decode.ts";
import { FrontierError, hasCode } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import { statePath, writePrivate } from "./files.ts";

/**
 * This user's signing key, made on first use, and its DID. Hold the receipts lock, so that no key
 * is ever replaced.
 */
export function loadIdentity(): { key: KeyObject; did: string } {
  const path = statePath("keys", "receipts.jwk");
  if (!existsSync(path)) {
    const { privateKey } = generateKeyPairSync("ed25519");
    writePrivate(path, JSON.stringify(privateKey.export({ format: "jwk" })));
  }
  const key = readSigningKey(path, "The receipt key in Frontier's keys folder");
  const { x: publicKey } = key.export({ format: "jwk" });
  const fingerprint = sha256(`${publicKey}`).slice(0, 32);
  // `.invalid` never resolves, so a verifier that looks DIDs up cannot be served someone else's
  // key.
  return { key, did: `did:web:frontier.invalid:${fingerprint}` };
}

/**
 * Reads an Ed25519 JWK. An error calls the file `name`, and shows neither its path nor its content.
 */
export function readSigningKey(path: string, name: string): KeyObject {
  let fault = "is not a private Ed25519 key";
  try {
    const key = createPrivateKey({
      key: JSON.parse(decodeText(readFileSync(path))),
      format: "jwk",
    });
    if (key.asymmetricKeyType === "ed25519") return key;
  } catch (error) {
    if (hasCode(error, "ENOENT", "EACCES", "EISDIR")) fault = "cannot be read";
  }
  throw new FrontierError(
    "bad_signing_key",
    `${name} ${fault}. Provide a JWK file with kty, crv, x and d.`,
  );
}
