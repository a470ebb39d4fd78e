// Follows Drain (He, Zhu, Zheng and Lyu, ICWS 2017): mask the values, group by what is left, and
// let a word that keeps changing become a wildcard. Drain forgets the values. We count them, so
// that a 500 among 200s stays in sight.
import type { Row } from "./rows.ts";
import { makeShaper, type Shape, VALUE_FIELDS } from "./shape.ts";
import { countLine, findStandouts, makeTally, type Slot, type Tally } from "./standouts.ts";

interface Group extends Tally {
  isError: boolean;
  slots: Slot[];
  /** Slots cost memory, so they wait for a second line. Until then, this holds the first. */
  pending: string | undefined;
}

/**
 * The lines to show, by number. Each has what it says of the other lines that it stands for, if
 * any. With `undefined`, the line is shown without the rest of its stack trace.
 */
export type Selection = Map<number, Pick<Row, "note" | "standsFor"> | undefined>;

/** A group or a value with no more lines than this has all of them shown. */
const RARE = 3;
/**
 * The same holds up to this many lines for an error, and for a value that is scarce in its group.
 */
const SCARCE = 20;
const LISTED_ERRORS = 100;
/** How many lines are shown on each side of a line of interest. */
const NEIGHBOURS = 2;
const SLOT_VALUES = 24;
/** A word becomes a wildcard once this many groups differ in that word alone. */
const WILDCARD_AFTER = 48;
/** The limit on memory, in units of about one entry of a map. */
const MAX_ENTRIES = 600_000;

const ERROR =
  /err(or|no|\b)|fail|fatal|panic|exception|traceback|crit|severe|warn|denied|refused|timed? ?out|abort|kill|fault\b(?<!default)|corrupt|cannot|unable|not ok|undefined|\bnan\b|[✗✕✖×]/i;
const PASSED =
  /^\s*([✓✔√] |ok \d|# Subtest: |--- PASS: |PASS )|::\S.* PASSED( +\[ *\d+%\])?$| \.\.\. ok$/;
const NOT_ONLY_PASSED =
  /# (SKIP|TODO)|\d (skipped|fail|error)|\b(fail\w*|errors?)[ :=]+\d|(error|exception):/i;
const TOOK = /(?<![\d.])(\d{3}[\d.]* ?ms|[1-9][\d.]* ?s)(?=\)?$)/;

/** Sorts the lines of a log into groups, in bounded memory. */
export class Grouper {
  readonly #shapeOf = makeShaper();
  readonly #shapeOfFirst = makeShaper();
  readonly #groups = new Map<number, Group>();
  /** How many groups differ in one word alone, by the hash of their shape without that word. */
  readonly #siblings = new Map<number, number>();
  #entries = 0;

  /** Whether the log repeats too little to be held. */
  get isFull(): boolean {
    return this.#entries > MAX_ENTRIES;
  }

  add(line: string, number: number): void {
    const shape = this.#shapeOf(line);
    const known = this.#groups.get(shape.hash);
    // Passed tests all count as one line, in which only a long time taken can stand out.
    if (!known && PASSED.test(line) && !NOT_ONLY_PASSED.test(line)) {
      const timeTaken = TOOK.exec(line.slice(-20))?.[0] ?? "";
      this.add(`\0${timeTaken}`, number);
      return;
    }
    const group = known ?? this.#place(line, shape);
    countLine(group, number, group.isError ? LISTED_ERRORS : RARE);
    // A slice of a string keeps the whole chunk that it came from alive; a clone does not.
    if (group.count === 1) group.pending = shape.valueCount ? structuredClone(line) : undefined;
    else this.#countValues(group, line, shape, number);
  }

  /**
   * Chooses a sample of each group and of each value that stands out. Rare lines and errors come
   * with their neighbours.
   */
  select(): Selection {
    const selection: Selection = new Map();
    for (const group of this.#groups.values()) selectFromGroup(selection, group);
    return selection;
  }

  /** The group for a shape that has none of its own: a wildcard's, or a new one. */
  #place(line: string, shape: Shape): Group {
    const isError = ERROR.test(line);
    // Every word of an error or of a very short line matters, so none may become a wildcard.
    const keepsEveryWord = isError || shape.wordCount < 3;
    const words = shape.words.subarray(0, keepsEveryWord ? 0 : shape.wordCount);
    for (const word of words) {
      const rest = (shape.hash - word) | 0;
      const siblings = this.#siblings.get(rest) ?? 0;
      // The key is inverted to keep it apart from the shape of a line that lacks this word.
      if (siblings >= WILDCARD_AFTER) return this.#open(~rest, false);
    }
    for (const word of words) {
      const rest = (shape.hash - word) | 0;
      const siblings = this.#siblings.get(rest) ?? 0;
      this.#siblings.set(rest, siblings + 1);
    }
    this.#entries += words.length + Math.floor(line.length / 64);
    return this.#open(shape.hash, isError);
  }

  #open(key: number, isError: boolean): Group {
    let group = this.#groups.get(key);
    if (!group) {
      group = { ...makeTally(""), isError, slots: [], pending: undefined };
      this.#groups.set(key, group);
      this.#entries += 4;
    }
    return group;
  }

  #countValues(group: Group, line: string, { values, valueCount }: Shape, number: number): void {
    const first = group.pending;
    group.pending = undefined;
    if (first) this.#countValues(group, first, this.#shapeOfFirst(first), group.lines[0] as number);
    for (let index = 0; index < valueCount; index++) {
      const offset = index * VALUE_FIELDS;
      const hash = values[offset] as number;
      const size = values[offset + 1] as number;
      group.slots[index] ??= {
        values: new Map(),
        others: makeTally("other values"),
        sizes: new Map(),
      };
      const slot = group.slots[index] as Slot;
      let ofValue = slot.values.get(hash);
      if (!ofValue && slot.values.size < SLOT_VALUES) {
        const text = line.slice(values[offset + 2], values[offset + 3]);
        ofValue = makeTally(structuredClone(text.slice(0, 40)));
        slot.values.set(hash, ofValue);
        // The first value also pays for the slot.
        this.#entries += slot.values.size === 1 ? 6 : 2;
      }
      countLine(ofValue ?? slot.others, number, SCARCE);
      let ofSize = slot.sizes.get(size);
      if (!ofSize) {
        ofSize = makeTally("a number of this size");
        slot.sizes.set(size, ofSize);
        this.#entries += 1;
      }
      countLine(ofSize, number, RARE);
    }
  }
}

function selectFromGroup(selection: Selection, group: Group): void {
  const { count, lines, last, isError, slots } = group;
  if (count <= (isError ? SCARCE : RARE)) {
    for (const number of lines) show(selection, number, NEIGHBOURS);
    return;
  }
  const standouts = slots.flatMap((slot) => findStandouts(slot, count));
  // The group's count must not stand under a line that is itself the exception.
  const exceptions = standouts
    .filter((tally) => tally.count * 4 < count)
    .flatMap((tally) => [...tally.lines, tally.last]);
  const typical = [...lines, last].find((number) => !exceptions.includes(number));
  const sample = typical ?? (lines[0] as number);
  addNote(selection, group, "like this", sample);
  selection.set(sample, { ...selection.get(sample), standsFor: count });
  if (isError) show(selection, lines[0] as number, NEIGHBOURS);
  // Errors that name different things are each a finding.
  if (knowsEveryLine(group) && slots.some(({ values }) => values.size > 1)) {
    for (const number of lines) {
      if (!selection.has(number)) selection.set(number, undefined);
    }
  }
  for (const tally of standouts) {
    const isRare = tally.count <= RARE;
    const isScarce = tally.count * 50 < count;
    if (isRare || (isScarce && knowsEveryLine(tally))) {
      for (const number of tally.lines) show(selection, number, isScarce ? NEIGHBOURS : 0);
    }
    if (!isRare) addNote(selection, tally, `with ${tally.label}`);
  }
}

function knowsEveryLine({ count, lines }: Tally): boolean {
  return count === lines.length;
}

function show(selection: Selection, number: number, neighbours: number): void {
  for (let at = number - neighbours; at <= number + neighbours; at++) {
    selection.set(at, selection.get(at) ?? {});
  }
}

/** Makes a line stand for all those of a tally. Unless one is named, it is the tally's first. */
function addNote(
  selection: Selection,
  { count, lines, last }: Tally,
  text: string,
  number = lines[0] as number,
): void {
  const note = `×${count} ${text}, lines ${lines[0]}-${last}`;
  const earlier = selection.get(number);
  selection.set(number, { ...earlier, note: earlier?.note ? `${earlier.note}; ${note}` : note });
}
