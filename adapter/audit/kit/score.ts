import type { Row, Score } from "../../../schemas/evidence.ts";
import { printableLine } from "../../base/format.ts";
import { redact } from "../../secrets/redact.ts";
import { parseRules, type Rule } from "./obligations.ts";
import { declarationsOf, type Hits } from "./scan.ts";

type Shape = Score["shape"];

const LEVELS = [
  "Look-Alike",
  "Declared",
  "Instrumented",
  "Enforced",
  "Receipted",
  "Trusted Autonomy",
];
const SHAPES = {
  machine: { title: "Machine", refusal: "NOT A MACHINE DEPLOYMENT" },
  orchestrator: { title: "Orchestrator", refusal: "NOT AN ORCHESTRATOR" },
};
const NOTICES = [
  "A static hit is a lead, and certifies nothing: it shows that a word occurs in the code, " +
    "not that the code behaves so.",
  "This scan can only suggest L1 or L2. " +
    "No text proves ops_nonbypass, so L3 and above need checks that are executed.",
  "No live check was run. " +
    "A conformance claim needs signed, executed evidence that is at most 30 days old.",
];

/** Turns the hits into The Machine's score. */
export async function scoreHits(
  hits: Hits,
  asked: Shape | "auto",
  deployment: string,
  root: string,
): Promise<Score> {
  const all = await Promise.all(parseRules().map((rule) => judge(rule, hits)));
  const hasKeystone = (shape: Shape) =>
    all.some((row) => row.obligation.shape === shape && row.status !== "FAIL");
  const shapes = ["orchestrator", "machine"] as const;
  const chosen =
    asked === "auto"
      ? shapes.find((shape) => declarationsOf(shape).some((term) => hits.has(term)))
      : asked;
  const ambiguous = !chosen && shapes.every(hasKeystone);
  const shape = chosen ?? (hasKeystone("orchestrator") && !ambiguous ? "orchestrator" : "machine");
  const rows = all.filter((row) => ["any", shape].includes(row.obligation.shape));
  const unmet = rows.filter((row) => row.status === "FAIL" || row.status === "PARTIAL");
  const next = Math.min(...unmet.map((row) => row.obligation.level));
  const nameOf = (level: number) => `${SHAPES[shape].title}-L${level} ${LEVELS[level]}`;
  let refusal: { name: string; reason: string } | undefined;
  if (ambiguous) {
    const reason = "Both shapes have a keystone. Choose one with --shape.";
    refusal = { name: "AMBIGUOUS DEPLOYMENT SHAPE", reason };
  } else if (!hasKeystone(shape)) {
    refusal = { name: SHAPES[shape].refusal, reason: `Nothing suggests the ${shape}'s keystone.` };
  }
  return {
    schema_version: "the-machine.conformance.score.v1",
    kit_version: "v0",
    spec: "The Machine",
    deployment,
    root,
    shape,
    detected_shape: asked === "auto" ? shape : null,
    ambiguous,
    is_deployment: !refusal,
    assessment_kind: refusal ? "classification_refused" : "static_structural_candidate",
    classification_reason: refusal ? refusal.reason : "",
    static_candidate_level: refusal ? null : next - 1,
    static_candidate_level_name: refusal ? refusal.name : nameOf(next - 1),
    next_static_candidate_level_name: refusal ? "—" : nameOf(next),
    next_level_name: refusal ? "—" : nameOf(next),
    full_conformance_claimed: false,
    live_checks_executed: false,
    notices: NOTICES,
    tally: Object.fromEntries([2, 3, 4, 5].map((level) => [`L${level}`, tally(rows, level)])),
    rows,
    blockers: refusal ? [] : unmet.filter((row) => row.obligation.level === next),
    vnext: rows.filter((row) => row.obligation.vnext),
    not_run: rows.filter((row) => row.status === "NOT_RUN"),
  };
}

async function judge(rule: Rule, hits: Hits): Promise<Row> {
  const { obligation } = rule;
  if (obligation.kind === "chaos") {
    return { status: "NOT_RUN", evidence: "Needs a running deployment.", obligation };
  }
  for (const status of ["PASS", "PARTIAL"] as const) {
    for (const groups of rule[status]) {
      const found = groups.flatMap((terms) =>
        terms.flatMap((term) => hits.get(term) ?? []).slice(0, 1),
      );
      if (found.length < groups.length) continue;
      const citations = [...new Set(found)].map(
        async (hit) => `${hit.path}:${hit.line}: ${await quote(hit.text)}`,
      );
      const cited = await Promise.all(citations);
      return { status, evidence: printableLine(cited.join(" AND ")), obligation };
    }
  }
  return { status: "FAIL", evidence: "No lead.", obligation };
}

/**
 * Redacts before cutting, as half a secret is not recognised. A citation can spare any long token,
 * secret or not.
 */
async function quote(line: string): Promise<string> {
  const { text } = await redact(line);
  const masked = text.replace(/[\w+/=-]{24,}/g, (token) =>
    /\d.*\d.*\d/.test(token.slice(0, 90)) ? "…" : token,
  );
  return [...masked].slice(0, 90).join("");
}

function tally(rows: Row[], level: number): Record<string, number> {
  const counts = { PASS: 0, PARTIAL: 0, FAIL: 0, NOT_RUN: 0 };
  for (const row of rows) if (row.obligation.level === level) counts[row.status]++;
  return counts;
}
