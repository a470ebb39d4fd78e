import { Errors, type ValueError, ValueErrorType } from "@sinclair/typebox/errors";
import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import leven from "leven";
import { type ConfigFile, ConfigSchema } from "../../schemas/config.ts";
import { FrontierError } from "../base/errors.ts";

const MAX_CHARACTERS = 100_000;
const MAX_BRACKETS = 2000;

/** Parses a config file. Comments and trailing commas are fine; anything wrong is named by file, line and key. */
export function parseConfig(text: string, path: string): ConfigFile {
  const fail = (offset: number, problem: string): never => {
    const line = text.slice(0, offset).split(/\r\n?|\n/).length;
    throw new FrontierError("bad_config", `${path}:${line}: ${problem}`);
  };
  if (text.length > MAX_CHARACTERS || text.split(/[[{]/).length > MAX_BRACKETS) {
    fail(
      0,
      `a config holds at most ${MAX_CHARACTERS} characters and ${MAX_BRACKETS} brackets. Shorten it.`,
    );
  }
  const syntax: ParseError[] = [];
  const tree = parseTree(text, syntax, { allowTrailingComma: true, allowEmptyContent: true });
  if (syntax[0]) {
    const { error, offset } = syntax[0];
    const problem = printParseErrorCode(error)
      .replace(/\B[A-Z]/g, " $&")
      .toLowerCase();
    const key = [...text.slice(0, offset).matchAll(/"([\w$]+)"\s*:/g)].at(-1)?.[1];
    fail(
      offset,
      `this is not valid JSON (${problem}${key ? `, after "${key}"` : ""}). Fix that line.`,
    );
  }
  if (!tree) return {};
  const repeated = findRepeatedKey(tree);
  if (repeated) fail(repeated.offset, `"${repeated.value}" is set twice. Keep one.`);

  const config = JSON.parse(JSON.stringify(getNodeValue(tree)));
  const error = Errors(ConfigSchema, config).First();
  if (error) {
    const keys = error.path.split("/").slice(1).map(toKey);
    const node = findNodeAtLocation(tree, keys) ?? findNodeAtLocation(tree, keys.slice(0, -1));
    fail(node?.offset ?? 0, describe(error, keys));
  }
  if (config.baseUrl && !URL.canParse(config.baseUrl)) {
    fail(
      findNodeAtLocation(tree, ["baseUrl"])?.offset ?? 0,
      `"baseUrl" is not an address. Check its host and port.`,
    );
  }
  return config;
}

function describe({ type, schema, message, value }: ValueError, keys: (string | number)[]): string {
  const key = keys.length > 0 ? `"${keys.join(".")}"` : "the file";
  if (type === ValueErrorType.ObjectAdditionalProperties) {
    const known = Object.keys(schema.properties);
    const typed = `${keys.at(-1)}`.replace(/^(advisor|worker)\./, "");
    const nested = ["advisor", "worker"] as const;
    const group = nested.find((name) =>
      Object.hasOwn(ConfigSchema.properties[name].properties, typed),
    );
    const near = known.find(
      (name) => leven(name.toLowerCase(), typed.toLowerCase()) <= Math.max(2, name.length / 4),
    );
    if (group) return `${key} is not a setting. Did you mean "${typed}" inside "${group}"?`;
    return `${key} is not a setting. ${near ? `Did you mean "${near}"?` : `Use one of: ${known.join(", ")}.`}`;
  }
  // An address or a key may hold a secret.
  const shown =
    value === undefined || /^(apiKey|baseUrl)$/.test(`${keys[0]}`)
      ? ""
      : `, not ${JSON.stringify(value).slice(0, 60)}`;
  const expected =
    type === ValueErrorType.Union || type === ValueErrorType.StringPattern
      ? "expected another value"
      : message.toLowerCase();
  return `${key}: ${expected}${shown}. ${schema.description ?? "Fix that line."}`;
}

function toKey(segment: string): string | number {
  return /^\d+$/.test(segment)
    ? Number(segment)
    : segment.replaceAll("~1", "/").replaceAll("~0", "~");
}

function findRepeatedKey({ type, children = [] }: Node): Node | undefined {
  const seen = new Set<string>();
  for (const child of children) {
    const key = type === "object" ? child.children?.[0] : undefined;
    if (key && seen.has(key.value)) return key;
    if (key) seen.add(key.value);
    const inner = findRepeatedKey(child);
    if (inner) return inner;
  }
  return undefined;
}
