export const TIMESTAMP_GRAMMAR =
  /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[+-](?:[01]\d|2[0-3]):[0-5]\d)$/;

/**
 * Milliseconds since 1970 for `YYYY-MM-DDThh:mm:ss[.fraction]` followed by `Z` or `±hh:mm`, on a
 * real date in year 0001 or later. The fraction is cut to milliseconds. Anything else gives
 * `undefined`.
 */
export function parseTimestamp(text: unknown): number | undefined {
  if (typeof text !== "string") return undefined;
  const [, wallClock, fraction = "", offset] = TIMESTAMP_GRAMMAR.exec(text) ?? [];
  if (!wallClock || wallClock.startsWith("0000")) return undefined;
  // Date rolls 30 February and hour 24 over into the next day, so a real date is one that prints as
  // it was written.
  const printed = new Date(`${wallClock}Z`).toJSON();
  if (!printed?.startsWith(wallClock)) return undefined;
  const milliseconds = fraction.slice(0, 3).padEnd(3, "0");
  return Date.parse(`${wallClock}.${milliseconds}${offset}`);
}
