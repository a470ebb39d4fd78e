// Follows Drain (He, Zhu, Zheng and Lyu, ICWS 2017): mask the values, group by what is left, and let a word that keeps
// changing become a wildcard. Drain forgets the values. We count them, so that a 500 among 200s stays in sight.
import { makeShaper, type Shape, VALUE_FIELDS } from "./shape.ts";
import { count, findStandouts, makeTally, type Slot, type Tally } from "./standouts.ts";

interface Group extends Tally {
  isError: boolean;
  slots: Slot[];
  /** Slots cost memory, so they wait for a second line. Until then, this holds the first. */
  pending: string | undefined;
}

/** The lines to show by number, each with a note on what it stands for, or "". One with neither is shown on its own. */
export type Selection = Map<number, string | undefined>;

const RARE = 3;
const SCARCE = 20;
const LISTED_ERRORS = 100;
const NEIGHBOURS = 2;
const SLOT_VALUES = 24;
const WILDCARD_AFTER = 48;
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
  /** For a shape less one word: how many groups differ in that word alone. */
  readonly #siblings = new Map<number, number>();
  #entries = 0;

  /** Whether the log repeats too little to be held. */
  get isFull(): boolean {
    return this.#entries > MAX_ENTRIES;
  }

  add(line: string, number: number): void {
    const shape = this.#shapeOf(line);
    const known = this.#groups.get(shape.hash);
    // Of a passed test, only a long time taken can stand out.
    if (!known && PASSED.test(line) && !NOT_ONLY_PASSED.test(line)) {
      this.add(`\0${TOOK.exec(line.slice(-20))?.[0] ?? ""}`, number);
      return;
    }
    const group = known ?? this.#place(line, shape);
    count(group, number, group.isError ? LISTED_ERRORS : RARE);
    // A slice of a string keeps the whole chunk that it came from alive; a clone does not.
    if (group.count === 1) group.pending = shape.valueCount ? structuredClone(line) : undefined;
    else this.#countValues(group, line, shape, number);
  }

  /** A sample of each group and of each value that stands out; rare lines and errors with their neighbours. */
  select(): Selection {
    const selection: Selection = new Map();
    const show = (number: number, neighbours: number) => {
      for (let at = number - neighbours; at <= number + neighbours; at++)
        selection.set(at, selection.get(at) ?? "");
    };
    const note = (tally: Tally, text: string, number = tally.lines[0] as number) => {
      const before = selection.get(number);
      const range = `lines ${tally.lines[0]}-${tally.last}`;
      selection.set(number, `${before ? `${before}; ` : ""}×${tally.count} ${text}, ${range}`);
    };
    for (const group of this.#groups.values()) {
      const { count, lines, last, isError, slots } = group;
      if (count <= (isError ? SCARCE : RARE)) {
        for (const number of lines) show(number, NEIGHBOURS);
        continue;
      }
      const standouts = slots.flatMap((slot) => findStandouts(slot, count));
      // The group's count must not stand under a line that is itself the exception.
      const odd = standouts.flatMap((tally) =>
        tally.count * 4 < count ? [...tally.lines, tally.last] : [],
      );
      note(
        group,
        "like this",
        [...lines, last].find((at) => !odd.includes(at)),
      );
      if (isError) show(lines[0] as number, NEIGHBOURS);
      // Errors that name different things are each a finding.
      if (count === lines.length && slots.some(({ values }) => values.size > 1))
        for (const at of lines) selection.set(at, selection.get(at));
      for (const tally of standouts) {
        const isScarce = tally.count * 50 < count;
        if (tally.count <= RARE || (isScarce && tally.count === tally.lines.length))
          for (const number of tally.lines) show(number, isScarce ? NEIGHBOURS : 0);
        if (tally.count > RARE) note(tally, `with ${tally.label}`);
      }
    }
    return selection;
  }

  /** The group for a shape that has none of its own: a wildcard's, or a new one. */
  #place(line: string, shape: Shape): Group {
    const isError = ERROR.test(line);
    const words = shape.words.subarray(0, isError || shape.wordCount < 3 ? 0 : shape.wordCount);
    for (const word of words) {
      const rest = (shape.hash - word) | 0;
      if ((this.#siblings.get(rest) ?? 0) >= WILDCARD_AFTER) return this.#open(~rest, false);
    }
    for (const word of words) {
      const rest = (shape.hash - word) | 0;
      this.#siblings.set(rest, (this.#siblings.get(rest) ?? 0) + 1);
    }
    this.#entries += words.length + (line.length >> 6);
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
      const at = index * VALUE_FIELDS;
      const [value, size] = [values[at] as number, values[at + 1] as number];
      group.slots[index] ??= {
        values: new Map(),
        others: makeTally("other values"),
        sizes: new Map(),
      };
      const slot = group.slots[index] as Slot;
      let tally = slot.values.get(value);
      if (!tally && slot.values.size < SLOT_VALUES) {
        tally = makeTally(structuredClone(line.slice(values[at + 2], values[at + 3]).slice(0, 40)));
        slot.values.set(value, tally);
        this.#entries += slot.values.size === 1 ? 6 : 2;
      }
      count(tally ?? slot.others, number, SCARCE);
      let ofSize = slot.sizes.get(size);
      if (!ofSize) {
        ofSize = makeTally("a number of this size");
        slot.sizes.set(size, ofSize);
        this.#entries++;
      }
      count(ofSize, number, RARE);
    }
  }
}
