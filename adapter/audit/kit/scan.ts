import { createHash } from "node:crypto";
import type { Evidence } from "../../../schemas/evidence.ts";
import { sha256 } from "../../base/hash.ts";
import { pause } from "../../files/text.ts";
import { parseRules } from "./obligations.ts";
import { readSource } from "./sources.ts";

/** The first line on which each term occurs. */
export type Hits = Map<string, { path: string; line: number; text: string }>;

type Coverage = Pick<Evidence["preflight"], "scored_files" | "scored_sha256" | "unscored_files">;

const WILDCARDS: Record<string, string> = {
  "?": ".?",
  "%": ".",
  "+": "\\w{0,60}",
  "~": "\\s{0,60}",
  "<": "\\b",
  ">": "\\b",
  "'": "[\"']?",
};
/** A line that speaks to more rows than this is a list of words, not code. */
const MAX_ROWS_PER_LINE = 11;

/** The terms by which a repository declares its shape. `'` is an optional quote. */
export function declarationsOf(shape: string): string[] {
  return [`<conformance_shape'~:~'${shape}>`, `<deployment_shape'~:~'${shape}>`];
}

/** Reads each file once, in sorted order, but not a copy of the rules, which hold every term. */
export async function scanFiles(
  target: string,
  paths: string[],
  rulesSha256: string,
): Promise<{ hits: Hits; coverage: Coverage }> {
  const hits: Hits = new Map();
  const search = createSearch(hits);
  const digest = createHash("sha256");
  const unscored: Record<string, number> = {};
  let count = 0;
  for (const path of [...new Set(paths)].sort()) {
    await pause();
    const source = readSource(target, path);
    const hash = "bytes" in source ? sha256(source.bytes) : "";
    if ("code" in source && hash !== rulesSha256) {
      digest.update(`${path}\0${source.mode}\0${hash}\0`);
      search(path, source.code);
      count++;
    } else {
      const reason = "skipped" in source ? source.skipped : "the audit's own rules";
      unscored[reason] = (unscored[reason] ?? 0) + 1;
    }
  }
  return {
    hits,
    coverage: {
      scored_files: count,
      scored_sha256: digest.digest("hex"),
      unscored_files: unscored,
    },
  };
}

/**
 * One pattern finds the few lines that hold the longest literal of any term. Only those meet the
 * terms themselves.
 */
function createSearch(hits: Hits): (path: string, code: string) => void {
  const rows = parseRules().map((rule) => [rule.PASS, rule.PARTIAL].flat(3));
  const declarations = ["machine", "orchestrator"].flatMap(declarationsOf);
  const names = new Set([...rows.flat(), ...declarations]);
  const terms = [...names].map(compileTerm);
  const anchors = new RegExp(terms.map((term) => term.anchor).join("|"), "gi");
  return (path, code) => {
    anchors.lastIndex = 0;
    for (let match = anchors.exec(code); match; match = anchors.exec(code)) {
      const start = code.lastIndexOf("\n", match.index) + 1;
      anchors.lastIndex = code.indexOf("\n", match.index) + 1 || code.length;
      const text = code.slice(start, anchors.lastIndex).trim();
      if (!terms.some((term) => !hits.has(term.name) && term.matches(text))) continue;
      const found = terms.filter((term) => term.matches(text)).map((term) => term.name);
      const rowsHit = rows.filter((row) => row.some((name) => found.includes(name)));
      if (rowsHit.length > MAX_ROWS_PER_LINE) continue;
      const hit = { path, line: code.slice(0, start).split("\n").length, text };
      for (const name of found) if (!hits.has(name)) hits.set(name, hit);
    }
  };
}

function compileTerm(name: string) {
  const toPattern = (text: string) => text.replace(/\W/g, (mark) => WILDCARDS[mark] ?? `\\${mark}`);
  const literals = name.split(/[*?%+~<>']/).sort((a, b) => b.length - a.length);
  // Finding the parts one after another stays linear on a long line, which `.*` would not.
  const parts = name.split("*").map((part) => new RegExp(toPattern(part), "gi"));
  const matches = (line: string) => {
    let from = 0;
    for (const part of parts) {
      part.lastIndex = from;
      if (!part.test(line)) return false;
      from = part.lastIndex;
    }
    return true;
  };
  return { name, anchor: toPattern(literals[0] ?? ""), matches };
}
