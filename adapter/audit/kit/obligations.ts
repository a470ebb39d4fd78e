import type { Row } from "../../../schemas/evidence.ts";
import { RULES } from "./rules.ts";

/**
 * Alternatives, each a list of groups, each a list of terms. It holds when every group of one
 * alternative has a hit.
 */
type Condition = string[][][];

export interface Rule {
  obligation: Row["obligation"];
  PASS: Condition;
  PARTIAL: Condition;
}

/** Reads the table of rules. */
export function parseRules(): Rule[] {
  const entries = RULES.matchAll(
    /^(\w+) (\d) (\w+) ?(\w*): (.+)(?:\n {2}PASS (.+))?(?:\n {2}PARTIAL (.+))?/gm,
  );
  return [...entries].map((entry) => {
    const [, id = "", level, plane = "", tag, title = "", pass = "", partial = ""] = entry;
    const kind = tag === "chaos" ? tag : "static";
    const shape = tag === "machine" || tag === "orchestrator" ? tag : "any";
    const halves = pass.split(" AND ");
    const partialInFull = partial.replace(/\$(\d)/g, (_, half) => halves[half - 1] ?? "");
    return {
      obligation: { id, title, plane, level: Number(level), kind, shape, vnext: tag === "vnext" },
      PASS: parseCondition(pass),
      PARTIAL: parseCondition(partialInFull),
    };
  });
}

function parseCondition(text: string): Condition {
  if (!text) return [];
  const parseAlternative = (groups: string) =>
    groups.split(" AND ").map((group) => group.split(", "));
  return text.split(" OR ").map(parseAlternative);
}
