/** Thrown by a parser when the text is not a whole call. The cursor shows how far it got. */
export class Unreadable extends Error {}

/** A place in a text. Every pattern that is given to it must have the sticky flag, `y`. */
export class Cursor {
  readonly text: string;
  at = 0;

  constructor(text: string) {
    this.text = text;
  }

  get isAtEnd(): boolean {
    return this.at >= this.text.length;
  }

  /** Matches a pattern here, without moving. */
  peek(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at;
    return pattern.exec(this.text);
  }

  /** Moves past a pattern, if it matches here. */
  take(pattern: RegExp): RegExpExecArray | null {
    const match = this.peek(pattern);
    if (match) this.at += match[0].length;
    return match;
  }

  /** Moves past a pattern that has to match here. */
  expect(pattern: RegExp): RegExpExecArray {
    const match = this.take(pattern);
    if (!match) throw new Unreadable();
    return match;
  }

  /** Moves past a string whose opening quote was just taken, and gives its text with escapes. */
  takeQuoted(quote: string): string {
    const start = this.at;
    while (!this.text.startsWith(quote, this.at)) {
      if (this.isAtEnd) throw new Unreadable();
      this.at += this.text[this.at] === "\\" ? 2 : 1;
    }
    const content = this.text.slice(start, this.at);
    this.at += quote.length;
    return content;
  }

  /** Reads items with commas between them, up to and including `end`. A last comma is allowed. */
  takeList<T>(end: RegExp, readItem: () => T): T[] {
    const items: T[] = [];
    for (;;) {
      this.take(/\s*/y);
      if (this.take(end)) return items;
      items.push(readItem());
      this.take(/\s*/y);
      if (this.take(end)) return items;
      this.expect(/,/y);
    }
  }
}
