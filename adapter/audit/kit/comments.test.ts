import fc from "fast-check";
import { expect, test } from "vitest";
import { stripComments } from "./comments.ts";

// In each sample, KEEP is code and DROP is comment.
const SAMPLES = {
  script: [
    "KEEP(); // DROP",
    "/*\nDROP\n*/ KEEP",
    'a = "http://x/*"; KEEP // DROP',
    "a = /[/*'\"`]/.test(b); KEEP // DROP",
    "a = b / c; KEEP // DROP /",
    ["a = `//KEEP $", "{b({}, `/*KEEP`) /* DROP */} //KEEP`; // DROP"].join(""),
    "a = <p>don't KEEP</p>; // DROP",
  ],
  python: [
    "KEEP()# DROP",
    '"""\nDROP \\""" DROP\n"""\nKEEP',
    "a = '#'; KEEP # it's DROP",
    "'''DROP'''; KEEP",
  ],
  shell: ["KEEP # DROP", "echo $# a#KEEP ' #KEEP';# DROP", "note: don't KEEP # DROP isn't"],
  go: ["a := `\\`; KEEP // DROP", "a := `\n//KEEP` /* DROP */"],
  rust: [
    "fn f<'a>(KEEP) // DROP 'a",
    "/* /* DROP */ DROP */ KEEP",
    'r#"" //KEEP"# // DROP',
    "'\"'; KEEP // DROP \"",
  ],
};

test.for(Object.keys(SAMPLES))(
  "in %s, any run of samples loses its comments and keeps its code and lines",
  (language) => {
    const property = fc.property(
      fc.array(fc.constantFrom(...SAMPLES[language]), { minLength: 1 }),
      (samples) => {
        const text = samples.join("\n");
        const code = stripComments(text, language);
        const keptPerLine = (source) => source.split("\n").map((line) => line.split("KEEP").length);
        expect(code).not.toContain("DROP");
        expect(keptPerLine(code)).toEqual(keptPerLine(text));
      },
    );
    fc.assert(property, { seed: 8 });
  },
);

test.for(Object.keys(SAMPLES))(
  "in %s, the largest file of unclosed tokens is read to its end",
  (language) => {
    for (const token of ['"', "'\\", '"\\', "`${", "/*", "(/[", '"""', 'r#"', "{"]) {
      const text = `${token.repeat(600_000 / token.length)}\n`;
      expect(stripComments(text, language).split("\n")).toHaveLength(2);
    }
  },
);
