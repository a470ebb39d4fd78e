import type { Row } from "../../../schemas/evidence.ts";
import { RULES } from "./rules.ts";

/** Alternatives, each a list of groups, each a list of terms. It holds when every group of one alternative has a hit. */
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
  return [...entries].map(
    ([, id = "", level, plane = "", tag, title = "", pass = "", partial = ""]) => {
      const kind = tag === "chaos" ? tag : "static";
      const shape = tag === "machine" || tag === "orchestrator" ? tag : "any";
      return {
        obligation: { id, title, plane, level: Number(level), kind, shape, vnext: tag === "vnext" },
        PASS: parseCondition(pass),
        PARTIAL: parseCondition(
          partial.replace(/\$(\d)/g, (_, half) => pass.split(" AND ")[half - 1] ?? ""),
        ),
      };
    },
  );
}

function parseCondition(text: string): Condition {
  return text
    ? text.split(" OR ").map((all) => all.split(" AND ").map((any) => any.split(", ")))
    : [];
}
