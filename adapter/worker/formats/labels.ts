// Reads the names of files in a reply.

const PATH = String.raw`[\p{L}\d_@./()[\]+-]*(?:\.[a-z]\w{0,9}|(?:make|docker|container|just|gem|rake|proc|jenkins)file)`;
const DECORATION = String.raw`[\s#*>=\x60/<!"-]`;
const CAPTION = String.raw`(?:\d+\. )?(?:(?:fixed|corrected|updated|new) )?(?:(?:file ?(?:name|path)?|path)[\s:*]+)?`;
const LABEL = new RegExp(
  String.raw`^${DECORATION}{0,16}?${CAPTION}[*\x60"]{0,4}(${PATH})(?::[\d-]+)?(?:${DECORATION}|:)*$`,
  "iu",
);
const PATHS = new RegExp(PATH, "giu");
const LONGEST_LABEL = 300;

/** The path in a line that holds only that and decoration, as `**File: a.py**` does. */
export function labelIn(line: string): string | undefined {
  const path = line.length <= LONGEST_LABEL ? LABEL.exec(line)?.[1] : undefined;
  // A model may copy the start of our example's path.
  return path?.replace(/^\/?path\/to\//, "");
}

/** What may be the names of files, near the end of a sentence. */
export function pathsIn(sentence: string): string[] {
  const paths = sentence.slice(-LONGEST_LABEL).match(PATHS) ?? [];
  return [...new Set(paths.map((path) => path.replace(/^\((?!.*\))/, "")))];
}
