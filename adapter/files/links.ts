import { readlinkSync } from "node:fs";
import { isAbsolute, join, parse, sep } from "node:path";

const MAX_LINKS = 40;
const SEPARATOR = sep === "/" ? "/" : /[\\/]/;

/**
 * Where an absolute path leads, whether or not anything is there. `undefined` for a loop of links.
 */
export function followLinks(path: string, targetOf = readLink): string | undefined {
  let reached = parse(path).root;
  const namesLeft = namesIn(path);
  let linksFollowed = 0;
  while (namesLeft.length > 0) {
    const name = namesLeft.shift() ?? "";
    const next = join(reached, name);
    const target = targetOf(next);
    if (!target) {
      reached = next;
      continue;
    }
    linksFollowed += 1;
    if (linksFollowed > MAX_LINKS) return undefined;
    if (isAbsolute(target)) reached = parse(target).root;
    namesLeft.unshift(...namesIn(target));
  }
  return reached;
}

function namesIn(path: string): string[] {
  return path.slice(parse(path).root.length).split(SEPARATOR);
}

/** A link's target; `undefined` for anything else. */
export function readLink(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    // Whatever cannot be read as a link cannot be followed as one either.
    return undefined;
  }
}
