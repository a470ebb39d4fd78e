import { Cursor, Unreadable } from "./cursor.ts";
import type { CallForm, TextCall } from "./form.ts";
import { FAMILIES } from "./table.ts";

/** A part of a text, from its first position up to its second. */
export type Span = [start: number, end: number];

/** What one pass over a reply finds. It stops at a broken call, whose end cannot be known. */
export interface Findings {
  calls: TextCall[];
  /** The whole calls, their markers, and the fences that hold nothing else. */
  markup: Span[];
  /** Inline code, and closed fences. */
  quotations: Span[];
  /** Where the broken call begins, if there is one. */
  brokenAt: number | undefined;
}

interface Fence {
  opening: Span;
  ticks: string;
  label: string;
  hasText: boolean;
  hasCall: boolean;
}

/** A run of calls that a marker has announced. `dueAt` is set until the first of them has come. */
interface Announcement {
  forms: CallForm[];
  dueAt: number | undefined;
}

const FREE_FORMS = FAMILIES.flatMap(({ calls = [] }) => calls).filter(
  ({ place }) => place !== "after-marker",
);
const FENCE_LINE = /(`{3,}(?!`)|~{3,}(?!~))[ \t]*([\w+#-]*)/y;
const INLINE_CODE = /`[^`\n]+`/y;
// Under these labels a call may follow a comment. Under any other it has to open the fence.
const DATA_LABEL = /^(?:json.*|tool.*)?$/;

/** Finds the calls and the quotations in a reply, in time that is linear in its size. */
export function scanReply(text: string, isTool: (name: string) => boolean): Findings {
  return new Scan(text, isTool).run();
}

class Scan {
  private readonly cursor: Cursor;
  private readonly isTool: (name: string) => boolean;
  private readonly found: Findings = { calls: [], markup: [], quotations: [], brokenAt: undefined };
  /** How far each form has read in vain. It never reads that text again, which bounds the time. */
  private readonly readUpTo = new Map<CallForm, number>();
  private startsLine = true;
  private fence: Fence | undefined;
  private announcement: Announcement | undefined;

  constructor(text: string, isTool: (name: string) => boolean) {
    this.cursor = new Cursor(text);
    this.isTool = isTool;
  }

  run(): Findings {
    while (!this.cursor.isAtEnd) {
      const start = this.cursor.at;
      try {
        const isTaken = this.takeSpace() || this.takeFenceLine() || this.takeMarkup();
        if (!isTaken) this.takeProse();
      } catch (error) {
        if (!(error instanceof Unreadable)) throw error;
        return { ...this.found, brokenAt: this.announcement?.dueAt ?? start };
      }
    }
    return { ...this.found, brokenAt: this.announcement?.dueAt };
  }

  private takeSpace(): boolean {
    const space = this.cursor.take(/\s+/y);
    if (space?.[0].includes("\n")) this.startsLine = true;
    return space !== null;
  }

  private takeFenceLine(): boolean {
    const { cursor, fence, found } = this;
    const line = this.startsLine ? cursor.peek(FENCE_LINE) : null;
    if (!line) return false;
    const [whole, ticks = "", label = ""] = line;
    if (fence && (label || !ticks.startsWith(fence.ticks))) return false;
    const span: Span = [cursor.at, cursor.at + whole.length];
    cursor.at = span[1];
    if (!fence) {
      const lowerLabel = label.toLowerCase();
      this.fence = { opening: span, ticks, label: lowerLabel, hasText: false, hasCall: false };
      return true;
    }
    if (fence.hasCall && !fence.hasText) found.markup.push(fence.opening, span);
    else found.quotations.push([fence.opening[0], span[1]]);
    this.fence = undefined;
    return true;
  }

  private takeMarkup(): boolean {
    const { fence, cursor } = this;
    const isInCode = fence?.hasText && !(this.startsLine && DATA_LABEL.test(fence.label));
    if (isInCode) return false;
    const start = cursor.at;
    const isTaken = this.takeOpeningMarker() || this.takeClosingMarker() || this.takeCall();
    if (!isTaken) return false;
    this.found.markup.push([start, cursor.at]);
    this.startsLine = true;
    return true;
  }

  private takeOpeningMarker(): boolean {
    const { cursor } = this;
    const owners = FAMILIES.filter(({ markers }) => markers && cursor.peek(markers.open));
    const marker = owners[0]?.markers?.open;
    if (!marker) return false;
    const ownForms = owners.flatMap(({ calls = [] }) => calls);
    const dueAt = this.announcement?.dueAt ?? cursor.at;
    // Llama's form begins like Qwen Coder's, and models mix them, so the table's order is kept.
    const forms = [...ownForms.filter(({ place }) => place === "after-marker"), ...FREE_FORMS];
    this.announcement = { forms, dueAt };
    cursor.take(marker);
    return true;
  }

  private takeClosingMarker(): boolean {
    const isTaken = FAMILIES.some(
      ({ markers }) => markers?.close && this.cursor.take(markers.close),
    );
    if (!isTaken) return false;
    const closesNothing = this.found.calls.length === 0 || this.announcement?.dueAt !== undefined;
    if (closesNothing) throw new Unreadable();
    this.announcement = undefined;
    return true;
  }

  private takeCall(): boolean {
    const { cursor, announcement, fence } = this;
    const start = cursor.at;
    for (const form of announcement?.forms ?? FREE_FORMS) {
      const calls = this.readForm(form);
      if (calls.length === 0) {
        if (cursor.at > start) this.readUpTo.set(form, cursor.at);
        cursor.at = start;
        continue;
      }
      for (const call of calls) this.found.calls.push(call);
      if (announcement) announcement.dueAt = undefined;
      if (fence) fence.hasCall = true;
      cursor.take(/[;,]/y);
      return true;
    }
    return false;
  }

  private readForm(form: CallForm): TextCall[] {
    const { cursor, fence, startsLine, isTool } = this;
    if (cursor.at < (this.readUpTo.get(form) ?? 0)) return [];
    const isAnnounced = this.announcement !== undefined;
    if (form.place === "line" && !startsLine) return [];
    const mayBeSource = !isAnnounced && fence && form.fences;
    if (mayBeSource && (fence.hasText || !form.fences?.test(fence.label))) return [];
    const start = cursor.peek(form.start);
    if (!start) return [];
    if (!isAnnounced && form.needsKnownTool && !isTool(start[1] ?? "")) return [];
    cursor.take(form.start);
    const calls = form.read(cursor, { start, isAnnounced, startsLine, isTool });
    const isFollowedByCode = mayBeSource && !cursor.peek(/;?\s*(?:$|```|\w+\((?:\{|\w+=))/y);
    return isFollowedByCode ? [] : calls;
  }

  /** Moves past one word, one other character, or one piece of inline code. */
  private takeProse(): void {
    const { cursor } = this;
    if (this.announcement?.dueAt !== undefined) throw new Unreadable();
    const start = cursor.at;
    if (cursor.take(INLINE_CODE)) this.found.quotations.push([start, cursor.at]);
    else cursor.take(/\w+|./sy);
    if (this.fence) this.fence.hasText = true;
    this.announcement = undefined;
    this.startsLine = false;
  }
}
