import * as Type from "@sinclair/typebox";
import { CHECK_STATUSES, HEALTH_SCHEMA_VERSION, REASON_LISTS, type ReasonCode } from "./health.ts";
import { TIMESTAMP_GRAMMAR } from "./timestamp.ts";

const oneOf = <T extends string>(values: readonly T[]) =>
  Type.Union(values.map((value) => Type.Literal(value)));
const Text = Type.String({ pattern: "\\S" });
const Timestamp = Type.String({ pattern: TIMESTAMP_GRAMMAR.source });

const HealthCheckSchema = Type.Object({
  id: Text,
  status: oneOf(CHECK_STATUSES),
  critical: Type.Optional(Type.Boolean({ default: true })),
  reason_code: Type.Optional(oneOf(Object.keys(REASON_LISTS) as ReasonCode[])),
  degradation_code: Type.Optional(Type.String()),
  observed_at: Timestamp,
  stale_after_seconds: Type.Integer({ minimum: 1, maximum: Number.MAX_SAFE_INTEGER }),
  summary: Text,
  evidence: Type.Optional(Type.String()),
});

const Layer = Type.Object({
  purpose: Type.Optional(Type.String()),
  checks: Type.Array(HealthCheckSchema, { minItems: 1 }),
});

/**
 * This schema is for those who write records. Do not validate with it ahead of the reducer, which
 * reads a missing layer as `blocked`.
 */
export const HealthRecordSchema = Type.Object(
  {
    schema_version: Type.Literal(HEALTH_SCHEMA_VERSION),
    deployment_id: Text,
    checked_at: Timestamp,
    layers: Type.Object(
      { process: Layer, scheduler: Layer, execution: Layer, governance: Layer },
      { additionalProperties: false },
    ),
    aggregate_policy: Type.Optional(
      Type.Object({
        status: Type.Optional(Type.Literal("fail_closed")),
        rule: Type.Optional(Type.String()),
        warning: Type.Optional(Type.String()),
      }),
    ),
  },
  { title: HEALTH_SCHEMA_VERSION, additionalProperties: false },
);

export type HealthCheck = Type.Static<typeof HealthCheckSchema>;
export type HealthRecord = Type.Static<typeof HealthRecordSchema>;
