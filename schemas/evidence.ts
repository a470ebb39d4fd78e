import * as Type from "@sinclair/typebox";

const oneOf = <T extends string>(...values: T[]) =>
  Type.Union(values.map((value) => Type.Literal(value)));
const orNull = <T extends Type.TSchema>(schema: T) => Type.Union([schema, Type.Null()]);
const Text = Type.String();
const Flag = Type.Boolean();
const Count = Type.Integer({ minimum: 0 });
const Hash = Type.String({ pattern: "^[0-9a-f]{64}$" });
const Shape = oneOf("machine", "orchestrator");

const Row = Type.Object({
  status: oneOf("PASS", "PARTIAL", "FAIL", "NOT_RUN"),
  evidence: Text,
  obligation: Type.Object({
    id: Text,
    title: Text,
    plane: Text,
    level: Count,
    kind: oneOf("static", "chaos"),
    shape: Text,
    vnext: Flag,
  }),
});

const Score = Type.Object({
  schema_version: Type.Literal("the-machine.conformance.score.v1"),
  kit_version: Text,
  spec: Text,
  deployment: Text,
  root: Text,
  shape: Shape,
  detected_shape: orNull(Shape),
  ambiguous: Flag,
  is_deployment: Flag,
  assessment_kind: oneOf("static_structural_candidate", "classification_refused"),
  classification_reason: Text,
  static_candidate_level: orNull(Count),
  static_candidate_level_name: Text,
  next_static_candidate_level_name: Text,
  next_level_name: Text,
  full_conformance_claimed: Type.Literal(false),
  live_checks_executed: Type.Literal(false),
  notices: Type.Array(Text),
  tally: Type.Record(Text, Type.Record(Text, Count)),
  rows: Type.Array(Row),
  blockers: Type.Array(Row),
  vnext: Type.Array(Row),
  not_run: Type.Array(Row),
});

/** The `evidence.json` of `frontier-audit run`. Paths are relative to the repository's root. */
export const EvidenceSchema = Type.Object(
  {
    schema_version: Type.Literal("frontier.audit.packet.v1"),
    audit: Type.Object({
      id: Text,
      issued_at: Text,
      command: Text,
      network_actions: Type.Literal("NOT_RUN"),
    }),
    target: Type.Object({
      name: Text,
      path: Text,
      subject: Text,
      subject_source: oneOf("operator_supplied", "derived_local_repository_id"),
      output_inside_target: Flag,
    }),
    package: Type.Object({
      audit_package_version: Text,
      node: Text,
      platform: Text,
      snapshot_lock_sha256: Hash,
      snapshot_lock: Type.Object({}),
    }),
    preflight: Type.Object({
      branch: orNull(Text),
      commit: Text,
      git_root: Text,
      dirty: Flag,
      status_entries: Type.Array(Text),
      status_sha256: Hash,
      tracked_diff_sha256: Hash,
      staged_diff_sha256: Hash,
      untracked_files: Type.Array(Type.Object({ path: Text, bytes: Count, sha256: orNull(Hash) })),
      scored_files: Count,
      scored_sha256: Hash,
      unscored_files: Type.Record(Text, Count),
    }),
    static_score: Score,
    live_checks: Type.Array(
      Type.Object({ id: Text, title: Text, status: Type.Literal("NOT_RUN"), reason: Text }),
    ),
  },
  { title: "Frontier audit evidence" },
);

export type Evidence = Type.Static<typeof EvidenceSchema>;
export type Score = Type.Static<typeof Score>;
export type Row = Type.Static<typeof Row>;
