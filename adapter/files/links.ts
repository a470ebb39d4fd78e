import { readlinkSync } from "node:fs";
import { isAbsolute, join, parse, sep } from "node:path";

const MAX_LINKS = 40;
const SEPARATOR = sep === "/" ? "/" : /[\\/]/;

/** Where an absolute path leads, whether or not anything is there. `undefined` for a loop of links. */
export function followLinks(path: string, targetOf = readLink): string | undefined {
  let reached = parse(path).root;
  const names = path.slice(reached.length).split(SEPARATOR);
  for (let links = 0; names.length > 0; ) {
    const next = join(reached, names.shift() ?? "");
    const target = targetOf(next);
    if (!target) reached = next;
    else if (++links > MAX_LINKS) return undefined;
    else {
      if (isAbsolute(target)) reached = parse(target).root;
      names.unshift(...target.slice(parse(target).root.length).split(SEPARATOR));
    }
  }
  return reached;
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
