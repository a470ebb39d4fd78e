/**
 * Parses JSON from outside, giving `undefined` for anything that is not an object. `T` must allow
 * for any shape.
 */
export function parseObject<T extends object>(text: string): T | undefined {
  try {
    const value = JSON.parse(text);
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    // Not being JSON is one of the answers.
    return undefined;
  }
}

/** The objects in what should be a list of them. */
export function listOf<T>(list: T[] | null | undefined): T[] {
  return Array.isArray(list)
    ? list.filter((item) => typeof item === "object" && item !== null)
    : [];
}

/** A count from outside, if it is a usable one. */
export function toCount(value: unknown): number | undefined {
  return Number.isSafeInteger(value) && Number(value) >= 0 ? Number(value) : undefined;
}
