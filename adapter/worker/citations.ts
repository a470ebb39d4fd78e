import { basename } from "node:path";
import { hasCode } from "../base/errors.ts";
import { escapeRegex } from "../base/format.ts";
import { cleanLine } from "../digest/shape.ts";
import { listFiles } from "../files/list.ts";
import type { Reach } from "../files/paths.ts";
import { type Attachment, attachEach } from "../files/resolve.ts";
import { readLines } from "../files/text.ts";
import { type Citation, findClaims, type Quotation } from "./claims.ts";

interface CitationOptions {
  attachments: Attachment[];
  reach: Reach;
  /** The task, and the tool output that the worker saw. A quotation found there is true. */
  evidence: string[];
  signal?: AbortSignal | undefined;
}

/** What a file holds: its length, where each pattern first matches, and how far from the cited lines at the least. */
interface Scan {
  name: string;
  lines: number;
  firstLines: Map<RegExp, number>;
  distances: Map<RegExp, number>;
}

// With none of these endings and no folder, a name that is no file is taken for a host or a label.
const FILE_NAME =
  /[\\/].*\.[a-z]\w*$|\.([cm]?[jt]sx?|py|rb|go|rs|java|kt|swift|php|c|h|cc|cpp|hpp|cs|sh|sql|vue|s?css|html|md|txt|log|jsonl?|ya?ml|toml|xml|ini|cfg|conf|csv)$/i;
const OVERLAP_LINES = 20;
const NEARBY_LINES = 10;

/** Marks in place each `path:line` and each quotation that does not hold against the real files. */
export async function checkCitations(
  answer: string,
  options: CitationOptions,
): Promise<{ answer: string; checked: number; failed: number }> {
  const { attachments, evidence } = options;
  const { citations, quotations } = findClaims(
    answer,
    attachments.map(({ name }) => name),
  );
  const filesOf = await locate(citations, options);
  const places = citations.filter((place) => filesOf(place).length || FILE_NAME.test(place.path));
  const patterns = new Map<Citation | Quotation, RegExp[]>([
    ...places.map((place) => [place, [mentionOf(place)]] as [Citation, RegExp[]]),
    ...quotations.map((quotation) => [quotation, fragmentsOf(quotation)] as [Quotation, RegExp[]]),
  ]);
  const scans = new Map<string, Scan>();
  for (const file of patterns.size ? [...attachments, ...places.flatMap(filesOf)] : []) {
    const cited = quotations.filter(({ citation }) =>
      filesOf(citation).some(({ path }) => path === file.path),
    );
    if (!scans.has(file.path))
      scans.set(file.path, await scanFile(file, patterns, cited, options.signal));
  }
  const scansOf = (place?: Citation) => filesOf(place).flatMap(({ path }) => scans.get(path) ?? []);
  const isShown = (pattern: RegExp) => evidence.some((text) => text.search(pattern) >= 0);
  const isAnywhere = (claim: Citation | Quotation) =>
    patterns
      .get(claim)
      ?.every(
        (pattern) =>
          isShown(pattern) || [...scans.values()].some((scan) => scan.firstLines.has(pattern)),
      );

  const judgePlace = (place: Citation) => {
    const [scan] = scansOf(place).sort((a, b) => b.lines - a.lines);
    // A log may name a line of a file that is elsewhere, or has changed since.
    if (
      (scan && place.from >= 1 && Math.max(place.from, place.to) <= scan.lines) ||
      isAnywhere(place)
    )
      return undefined;
    return scan ? `${scan.name} has ${scan.lines} lines` : "no such file";
  };
  const judgeQuotation = (quotation: Quotation) => {
    const { citation } = quotation;
    if (!isAnywhere(quotation)) return "not found in the input";
    const cited = scansOf(citation);
    const fragments = patterns.get(quotation) ?? [];
    const distance = (pattern: RegExp) =>
      Math.min(...cited.map(({ distances }) => distances.get(pattern) ?? Infinity));
    // A block may leave out any number of lines. Words in a sentence belong together.
    const astray = fragments.some((pattern) => distance(pattern) === 0)
      ? fragments.find((pattern) => !quotation.isBlock && distance(pattern) > NEARBY_LINES)
      : fragments[0];
    if (!astray || !citation || !cited.length) return undefined;
    const others = isShown(astray) || isAnywhere(citation) ? [] : scans.values();
    const holder = [...cited, ...others].find((scan) => scan.firstLines.has(astray));
    return (
      holder &&
      `found at ${holder.name}:${holder.firstLines.get(astray)}, not at line ${citation.from}`
    );
  };

  const marks = [
    ...places.map((place) => ({ ...place, isBlock: false, fault: judgePlace(place) })),
    ...quotations.map((quotation) => ({ ...quotation, fault: judgeQuotation(quotation) })),
  ].filter(({ fault }) => fault);
  let marked = answer;
  for (const { end, isBlock, fault } of marks.sort((a, b) => b.end - a.end)) {
    marked = `${marked.slice(0, end)}${isBlock ? "\n" : " "}[unverified: ${fault}]${marked.slice(end)}`;
  }
  return { answer: marked, checked: patterns.size, failed: marks.length };
}

/** The files that each citation may mean. Models often give only the end of a path. */
async function locate(citations: Citation[], { attachments, reach }: CitationOptions) {
  const found = new Map<string, Attachment[]>();
  let listed: string[] | undefined;
  for (const path of new Set(citations.map(({ path }) => path))) {
    const isMeant = (name: string) =>
      `/${name}`.endsWith(`/${path.replaceAll("\\", "/").replace(/^\.\//, "")}`);
    const files = attachments.filter(({ name }) => name === path);
    if (!files.length) {
      for await (const file of attachEach([path], reach)) files.push(file);
      files.push(...attachments.filter(({ name }) => isMeant(name)));
    }
    if (!files.length && FILE_NAME.test(path)) {
      listed ??= await listFiles(reach.cwd);
      for await (const file of attachEach(listed.filter(isMeant).slice(0, 50), reach))
        files.push(file);
    }
    found.set(path, files);
  }
  return (citation?: Citation) => (citation && found.get(citation.path)) || [];
}

async function scanFile(
  { name, path }: Attachment,
  patterns: Map<Citation | Quotation, RegExp[]>,
  cited: Quotation[],
  signal?: AbortSignal,
): Promise<Scan> {
  const scan: Scan = { name, lines: 0, firstLines: new Map(), distances: new Map() };
  let lines: string[] = [];
  try {
    for await (const batch of readLines({ path }, signal)) {
      lines = [...lines.slice(-OVERLAP_LINES), ...batch.map(cleanLine)];
      scan.lines += batch.length;
      const [text, top] = [lines.join("\n"), scan.lines - lines.length + 1];
      const lineAt = (index: number) => top + text.slice(0, index).split("\n").length - 1;
      for (const pattern of [...patterns.values()].flat()) {
        const index = scan.firstLines.has(pattern) ? -1 : text.search(pattern);
        if (index >= 0) scan.firstLines.set(pattern, lineAt(index));
      }
      for (const quotation of cited) {
        const { from, to } = quotation.citation as Citation;
        if (to + NEARBY_LINES < top || from - NEARBY_LINES > scan.lines) continue;
        for (const pattern of patterns.get(quotation) ?? []) {
          for (const { 0: match, index } of text.matchAll(pattern)) {
            const distance = Math.max(0, from - lineAt(index + match.length), lineAt(index) - to);
            scan.distances.set(
              pattern,
              Math.min(distance, scan.distances.get(pattern) ?? Infinity),
            );
            if (lineAt(index) >= from) break;
          }
        }
      }
    }
  } catch (error) {
    // Nobody was shown what lies past a line that is too long to read.
    if (!hasCode(error, "line_too_long")) throw error;
  }
  return scan;
}

/** How compilers and stack traces write a place. */
function mentionOf({ path, from }: Citation): RegExp {
  return new RegExp(`${escapeRegex(path)}(:|\\(|", line )${from}\\b`, "g");
}

/** A pattern for each stretch between ellipses. Case, spacing, wrapping and the style of quote marks may differ. */
function fragmentsOf({ text, citation }: Quotation): RegExp[] {
  const ours = new RegExp(
    `^\\s*(\\S*${escapeRegex(basename(citation?.path ?? ""))}:)?\\d+:(?!\\d)|\\[×.*\\]`,
    "gm",
  );
  const stretches = text.replace(ours, "").split(/\n|\[?(?:\.{3}|…)\]?/);
  return stretches.flatMap((stretch) => {
    const bare = stretch.replace(/\\(?=["'])|^\s*["“]|["”.,;]+\s*$/g, "");
    const tokens = (bare.match(/\w+|\S/g) ?? []).slice(0, 300);
    const source = tokens.map((token, at) => {
      const gap = !at
        ? ""
        : /^\w\w/.test(`${tokens[at - 1]?.at(-1)}${token}`)
          ? "[\\s/*#`]+"
          : "\\s*";
      return gap + (/["'`“”‘’]/.test(token) ? "\\\\?[\"'`“”‘’]" : escapeRegex(token));
    });
    return /[\p{L}\d]/u.test(bare)
      ? new RegExp(source.join("") + (/\d$/.test(bare) ? "(?!\\d)" : ""), "gi")
      : [];
  });
}
