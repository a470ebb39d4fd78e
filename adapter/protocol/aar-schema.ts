import * as Type from "@sinclair/typebox";

const oneOf = <T extends string>(...values: T[]) =>
  Type.Union(values.map((value) => Type.Literal(value)));
const Text = Type.String({ pattern: "\\S" });
const Did = Type.String({ pattern: "^did:[a-z0-9]+:\\S+$" });

const Observation = Type.Object({
  source: Text,
  query: Text,
  observed_at: Text,
  response_sha256: Type.String({ pattern: "^[A-Za-z0-9_-]{43}$" }),
  excerpt: Type.Optional(Type.String()),
});

/** What each level asks of a record's fields, on top of the levels below it. */
export const LEVEL_SCHEMAS = {
  L0: Type.Object({
    aar: Type.Literal("0.02"),
    subject: Did,
    principal: Did,
    task: Type.Object({ id: Text, claim: Type.String() }),
    verdict: oneOf("verified", "not_verified", "unclear"),
    quality: Type.Optional(oneOf("substantive", "shallow", "none")),
    reason: Type.String(),
    issued: Text,
    sig: Type.Object({
      alg: Type.Literal("Ed25519"),
      by: Did,
      // The last character carries two bits, so each signature has one spelling.
      value: Type.String({ pattern: "^[A-Za-z0-9_-]{85}[AQgw]$" }),
    }),
  }),
  L1: Type.Object({
    ground_truth: oneOf("confirmed", "contradicted", "unchecked"),
    checks: Type.Optional(Type.Array(Observation)),
  }),
  L2: Type.Object({
    verifier: Type.Object({
      id: Text,
      independence: oneOf("same_principal", "separate_principal", "third_party"),
      model: Type.Optional(Type.String()),
      policy_sha256: Type.Optional(Type.String()),
    }),
  }),
};

/** An Agent Attestation Record 0.02. Unknown fields are allowed, and signed. */
export const ReceiptSchema = Type.Object(
  {
    ...LEVEL_SCHEMAS.L0.properties,
    ...Type.Partial(LEVEL_SCHEMAS.L1).properties,
    ...Type.Partial(LEVEL_SCHEMAS.L2).properties,
    prior: Type.Optional(
      Type.Unknown({ description: "Ours is the base64url SHA-256 of the previous record." }),
    ),
  },
  { title: "Agent Attestation Record 0.02" },
);

/** The parts of a DID document that key selection reads. */
export const DidDocumentSchema = Type.Object({
  id: Did,
  verificationMethod: Type.Array(
    Type.Object({
      id: Type.String(),
      controller: Type.Optional(Type.Unknown()),
      publicKeyJwk: Type.Optional(Type.Record(Type.String(), Type.Unknown())),
    }),
  ),
  assertionMethod: Type.Array(Type.Union([Type.String(), Type.Object({ id: Type.String() })])),
});

export type Receipt = Type.Static<typeof ReceiptSchema>;
export type DidDocument = Type.Static<typeof DidDocumentSchema>;
