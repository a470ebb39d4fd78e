// esbuild runs every module behind a file of re-exports as soon as one name is imported from it.
// For the adapter's entry that costs `frontier status` most of an empty Node start, for which its
// target in docs/benchmarks.md leaves no room.
import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";

const RE_EXPORT = /^export \{([^}]*)\} from "(.*)";/gm;
const FROM_ENTRY = /^(import|export) \{([\w\s,$]*)\} from "[./]*adapter\/index\.ts";/gm;

/**
 * Points each import from the adapter's entry at the module that defines the name.
 * @param {string} entry the absolute path of the adapter's entry
 * @returns {import("esbuild").Plugin}
 */
export function directImports(entry) {
  const homes = readHomes(entry);

  /** @type {(statement: string, keyword: string, list: string) => string} */
  const redirect = (_statement, keyword, list) => {
    const statements = listValues(list).map((specifier) => {
      const [name = ""] = specifier.split(/\s/);
      // An unknown name stays with the entry, so that esbuild finds it there or reports it.
      const home = homes.get(name) ?? entry;
      return `${keyword} { ${specifier} } from ${JSON.stringify(home)};`;
    });
    return statements.join("");
  };

  return {
    name: "direct-imports",
    setup({ onLoad }) {
      onLoad({ filter: /\.ts$/ }, ({ path }) => {
        const source = readFileSync(path, "utf8");
        return { loader: "ts", contents: source.replace(FROM_ENTRY, redirect) };
      });
    },
  };
}

/**
 * Maps each name that the entry exports to the file that defines it.
 * @param {string} entry
 */
function readHomes(entry) {
  /** @type {Map<string, string>} */
  const homes = new Map();
  for (const [, list = "", path = ""] of readFileSync(entry, "utf8").matchAll(RE_EXPORT)) {
    for (const name of listValues(list)) homes.set(name, resolve(dirname(entry), path));
  }
  return homes;
}

/**
 * Splits `a, b as c, type D` into its specifiers, and leaves out the types.
 * @param {string} list
 */
function listValues(list) {
  const specifiers = list.split(",").map((specifier) => specifier.trim());
  return specifiers.filter((specifier) => specifier !== "" && !specifier.startsWith("type "));
}
