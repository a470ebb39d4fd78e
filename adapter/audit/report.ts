import type { Evidence, Row, Score } from "../../schemas/evidence.ts";
import { printableLine } from "../base/format.ts";

/** `evidence.md`: the packet for people. */
export function renderEvidence(
  { audit, target, preflight, ...evidence }: Evidence,
  signer: string | undefined,
): string {
  const unscored = Object.entries(preflight.unscored_files).map(
    ([reason, count]) => `${count} ${reason}`,
  );
  const hashes = [
    "status_sha256",
    "tracked_diff_sha256",
    "staged_diff_sha256",
    "scored_sha256",
  ] as const;
  return [
    `# Audit of ${literal(target.name)}`,
    `${audit.id}, ${audit.issued_at}, ${evidence.schema_version}`,
    section("Binding", [
      `Target: ${literal(target.path)}, from the repository's root`,
      `Commit: ${preflight.commit}`,
      `Dirty: ${preflight.dirty ? "yes" : "no"}`,
      ...hashes.map((name) => `${name}: ${preflight[name]}`),
      `Files scored: ${preflight.scored_files}. Not scored: ${unscored.join(", ") || "none"}`,
    ]),
    section("Live checks", [
      `NOT_RUN, all ${evidence.live_checks.length}. They are listed at the end.`,
    ]),
    section("Signature", [
      signer
        ? `${literal(signer)} signed evidence.json, not this page. ` +
          "That attests only that this scan ran."
        : "NOT_RUN",
    ]),
    renderScore(evidence.static_score),
  ].join("\n\n");
}

/** `kit-packet.md`: the score for people. */
export function renderScore(score: Score): string {
  const heading = section(`Static candidate: ${score.static_candidate_level_name}`, score.notices);
  const rows = section(
    "Static rows",
    score.rows.filter((row) => row.status !== "NOT_RUN").map(renderRow),
  );
  const tally = Object.entries(score.tally).map(([level, counts]) => {
    const parts = Object.entries(counts).map(([status, count]) => `${count} ${status}`);
    return `${level}: ${parts.join(", ")}`;
  });
  const ranking = [
    section("Rows of the next version", score.vnext.map(renderRow)),
    section("Tally", tally),
    section(`Blockers of ${score.next_level_name}`, score.blockers.map(renderRow)),
  ];
  const middle = score.is_deployment ? ranking : [score.classification_reason];
  const notRun = section("Not run", score.not_run.map(renderRow));
  return `${[heading, ...middle, rows, notRun].join("\n\n")}\n`;
}

function section(title: string, items: string[]): string {
  return `## ${title}\n\n- ${items.join("\n- ")}`;
}

function renderRow({ status, evidence, obligation: { id, level, title } }: Row): string {
  const line = `**${status}** L${level} ${id}: ${title}.`;
  const hasLead = status === "PASS" || status === "PARTIAL";
  return hasLead ? `${line} ${literal(evidence)}` : line;
}

/** A code span, so that a scanned file adds no link, image or markup. */
function literal(text: string): string {
  return `\`${printableLine(text).replaceAll("`", "'")}\``;
}
