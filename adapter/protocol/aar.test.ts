import { createHash, createPrivateKey, generateKeyPairSync, sign } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Check } from "@sinclair/typebox/value";
import fc from "fast-check";
import { expect, test } from "vitest";
import { need } from "../../conformance/support/programs.ts";
import { ReceiptSchema } from "./aar-schema.ts";
import { canonicalBytes, canonicalHash, createDidDocument, signReceipt } from "./aar-sign.ts";
import { verifyReceipt } from "./aar-verify.ts";

const DID = "did:web:example.test";
const d = Buffer.from(Array.from({ length: 32 }, (_, index) => index)).toString("base64url");
const x = "A6EHv_POEL4dcN0Y50vAmWfk1jCbpQ1fHdyGZBJVMbg";
const key = createPrivateKey({ key: { kty: "OKP", crv: "Ed25519", x, d }, format: "jwk" });
const document = createDidDocument(DID, key);
const minimal = {
  verdict: "verified",
  task: { id: "t1", claim: "café" },
  subject: `${DID}:worker`,
  reason: "ok",
  principal: DID,
  issued: "2026-01-01T00:00:00Z",
  aar: "0.02",
};
const check = {
  source: "s",
  query: "q",
  observed_at: minimal.issued,
  response_sha256: canonicalHash({}),
};
const verifier = { id: `${DID}:gate`, independence: "same_principal" };
const full = { ...minimal, ground_truth: "confirmed", checks: [check], verifier };
const grade = (changes) => verifyReceipt(signReceipt({ ...full, ...changes }, key, DID), document);

test("the specification's worked example gives its bytes and its signature", () => {
  expect(canonicalBytes(minimal).toString()).toBe(
    '{"aar":"0.02","issued":"2026-01-01T00:00:00Z","principal":"did:web:example.test","reason":"ok","subject":"did:web:example.test:worker","task":{"claim":"café","id":"t1"},"verdict":"verified"}',
  );
  const signed = signReceipt(minimal, key, DID);
  expect(signed.sig.value).toBe(
    "g3XEBaPw2wSUi-JvCXbnmgqNQfF2rzXCaeyEDWuna3dTjens_M0uXIVRCtH3olHMKIZwCHjgHVr4fFAvPAjtAg",
  );
  expect(verifyReceipt(signed, document)).toMatchObject({ level: "L0", outcome: "unchecked" });
  expect(Check(ReceiptSchema, signed)).toBe(true);
});

test.for([
  ["valid/helpdesk-ack", "titaniumcomputing.com", "L2", "verified", "6c00dbb48e77f551"],
  ["valid/fabrication-caught", "auditor.example.org", "L2", "not_verified", "12ac2ed6ecd1dfb2"],
  ["invalid/self-verified", "example.com", "L1", "verified", "f463ffe533322d0a"],
  ["invalid/symmetric-mac", "example.com", "FAIL", "unknown"],
  ["valid/helpdesk-ack", "example.com", "FAIL", "unknown"],
])(
  "the vector %s with the document of %s is %s",
  ([vector, did, level, outcome, digest], context) => {
    const read = (name) =>
      JSON.parse(readFileSync(join(need(context, "upstream data"), "aar", `${name}.json`), "utf8"));
    expect(verifyReceipt(read(vector), read(`dids/${did}`))).toMatchObject({ level, outcome });
    if (digest)
      expect(
        createHash("sha256")
          .update(canonicalBytes(read(vector)))
          .digest("hex")
          .slice(0, 16),
      ).toBe(digest);
  },
);

test("changing any one signed byte fails", () => {
  const { sig } = signReceipt(full, key, DID);
  const bytes = canonicalBytes(full);
  let tried = 0;
  for (const index of bytes.keys()) {
    const changed = Buffer.from(bytes);
    changed[index] ^= 1;
    const record = parseOrNothing(changed.toString());
    if (!record) continue;
    tried++;
    expect(verifyReceipt({ ...record, sig }, document).level).toBe("FAIL");
  }
  expect(tried).toBeGreaterThan(300);
});

function parseOrNothing(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

test("numeric names verify in the format's order, and we never sign them", () => {
  const extra = { "!": 1, 10: 1, 9: 1, 4294967295: 1, 4294967294: 1 };
  expect(canonicalBytes(extra).toString()).toBe(
    '{"9":1,"10":1,"4294967294":1,"!":1,"4294967295":1}',
  );
  const value = sign(null, canonicalBytes({ ...full, extra }), key).toString("base64url");
  expect(
    verifyReceipt({ ...full, extra, sig: { alg: "Ed25519", by: DID, value } }, document).level,
  ).toBe("L2");
  expect(() => grade({ extra })).toThrow('The member "9" cannot be signed');
});

test.for([
  Number.NaN,
  Number.POSITIVE_INFINITY,
  2 ** 53,
  "\ud800",
  { "\udc00": 1 },
  [{ _a: 1 }],
  { sig: 1 },
])("signing refuses %j", (extra) => expect(() => grade({ extra })).toThrow("cannot be signed"));

test("members added after signing are listed and never shown", () => {
  const signed = signReceipt(full, key, DID);
  const padded = {
    ...signed,
    _a: 1,
    checks: [{ ...check, sig: "x" }],
    sig: { ...signed.sig, note: "x" },
  };
  expect(verifyReceipt(padded, document)).toEqual({
    level: "L2",
    outcome: "verified",
    problems: [],
    warnings: ["Not signed, so left out: /sig/note, /_a, /checks/0/sig."],
    record: signed,
  });
});

test.for([
  [{ aar: "9" }, "FAIL"],
  [{ verdict: "banana" }, "FAIL"],
  [{ task: null }, "FAIL"],
  [{ issued: "2026-02-30T00:00:00Z" }, "FAIL"],
  [{ quality: "conformance: L2" }, "FAIL"],
  [{ checks: [{ ...check, response_sha256: 1 }] }, "L0"],
  [{ checks: [{ ...check, observed_at: "today" }] }, "L0"],
  [{ checks: [] }, "L0"],
  [{ verifier: { id: verifier.id } }, "L1"],
  [{ verifier: null }, "L1"],
  [{ ground_truth: "unchecked", checks: undefined }, "L2"],
])("a record with %j is %s", ([changes, level]) => expect(grade(changes).level).toBe(level));

test("a signature has one spelling", () => {
  const { sig, ...rest } = signReceipt(full, key, DID);
  const twin = sig.value.slice(0, -1) + String.fromCharCode(sig.value.charCodeAt(85) + 1);
  for (const value of [`${sig.value}==`, twin]) {
    expect(verifyReceipt({ ...rest, sig: { ...sig, value } }, document).level).toBe("FAIL");
  }
});

test.for([
  ["verified", "confirmed", "verified"],
  ["verified", "unchecked", "unchecked"],
  ["verified", "contradicted", "not_verified"],
  ["not_verified", "confirmed", "not_verified"],
  ["unclear", "confirmed", "unclear"],
])("%s and %s is a good record whose outcome is %s", ([verdict, ground_truth, outcome]) => {
  expect(grade({ verdict, ground_truth })).toMatchObject({ level: "L2", outcome });
});

test("a signer who is the subject, or a stranger, is flagged", () => {
  expect(grade({ subject: DID }).warnings).toEqual(["The subject signed its own record."]);
  const strangers = { principal: `${DID}ing`, verifier: { ...verifier, id: "did:web:other.test" } };
  expect(grade(strangers).warnings).toEqual([
    "The signer is neither the principal nor the verifier.",
  ]);
});

test("every assertion key is tried, and no other", () => {
  const [current] = document.verificationMethod;
  const [other] = createDidDocument(
    DID,
    generateKeyPairSync("ed25519").privateKey,
  ).verificationMethod;
  const broken = { ...other, publicKeyJwk: { crv: "Ed25519" } };
  const levelWith = (...keys) =>
    verifyReceipt(signReceipt(full, key, DID), { ...document, verificationMethod: keys }).level;
  expect(levelWith(broken, other, current)).toBe("L2");
  expect(
    levelWith(other, { ...current, id: "#unlisted" }, { ...current, controller: "did:web:x" }),
  ).toBe("FAIL");
});

test("any value in any field is graded without an exception", () => {
  const property = fc.property(
    fc.constantFrom(...Object.keys(full)),
    fc.jsonValue(),
    (name, value) => {
      const record = { ...full, [name]: value };
      const sig = {
        alg: "Ed25519",
        by: DID,
        value: sign(null, canonicalBytes(record), key).toString("base64url"),
      };
      const result = verifyReceipt({ ...record, sig }, document);
      expect(result.problems.length).toBe(result.level === "L2" ? 0 : 1);
      expect(verifyReceipt(value, value).level).toBe("FAIL");
    },
  );
  fc.assert(property, { seed: 8, numRuns: 500 });
});
