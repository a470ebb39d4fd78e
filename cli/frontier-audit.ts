#!/usr/bin/env node
import { dirname, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { FrontierError, runAudit, toPlainText, toProblem, verifyAudit } from "../adapter/index.ts";
import { toJson } from "./output.ts";

const HELP = [
  "frontier-audit run <target> [--out DIR] [--name NAME] [--shape auto|machine|orchestrator]",
  "    [--sign-key JWK --did-json FILE] [--subject DID] [--principal DID]",
  "    [--verifier-independence same_principal|separate_principal|third_party]",
  "frontier-audit verify --did-json FILE [--evidence FILE] [--aar FILE] [--target DIR]",
  "",
  "Both take --min-level 1..5, --cwd DIR and --json. " +
    "Exit 0: done. 1: failed or misused. 2: below --min-level.",
  "A static hit is a lead, and certifies nothing.",
].join("\n");

/** A command's flags by name, without `--json`. */
type Flags = Record<string, string | undefined>;

interface AuditResult {
  text: string;
  staticLevel: number | null;
  passed?: boolean;
}

const argv = process.argv.slice(2);
try {
  const [command, ...args] = argv;
  if (argv.includes("--help") || argv.includes("-h")) console.log(HELP);
  else if (command === "run") await run(args);
  else if (command === "verify") await verify(args);
  else throw misuse(`Expected the command run or verify, got ${command ?? "none"}`);
} catch (error) {
  const problem = toProblem(error);
  if (argv.includes("--json")) console.log(toJson({ error: problem }));
  console.error(toPlainText(`frontier-audit: ${problem.message}`));
  process.exitCode = 1;
}

async function run(args: string[]): Promise<void> {
  const names = [
    "out",
    "name",
    "shape",
    "sign-key",
    "subject",
    "principal",
    "verifier-independence",
  ];
  const { flags, positionals, finish } = parse(args, names, 1);
  const { "sign-key": key, "did-json": did, name, subject, principal } = flags;
  const independence = choose(flags, "verifier-independence", [
    "same_principal",
    "separate_principal",
    "third_party",
  ]);
  const signing =
    key && did
      ? { signKey: locate(flags, key), didJson: locate(flags, did), principal, independence }
      : undefined;
  const wantsSigning = key || did || principal || independence;
  if (wantsSigning && !signing) throw misuse("Signing needs --sign-key and --did-json");
  const shape = choose(flags, "shape", ["auto", "machine", "orchestrator"]);
  const target = locate(flags, `${positionals[0]}`);
  const out = locate(flags, flags.out ?? "frontier-audit-evidence");
  finish(await runAudit({ target, out, name, shape, subject, signing }));
}

async function verify(args: string[]): Promise<void> {
  const { flags, finish } = parse(args, ["evidence", "aar", "target"], 0);
  if (!flags["did-json"]) throw misuse("verify needs --did-json, the signer's DID document");
  const evidence = locate(flags, flags.evidence ?? "evidence.json");
  const aar = locate(flags, flags.aar ?? join(dirname(evidence), "aar.json"));
  const didJson = locate(flags, flags["did-json"]);
  const target = flags.target && locate(flags, flags.target);
  finish(await verifyAudit({ evidence, aar, didJson, target }));
}

/** Reads a command's flags. `finish` prints its result, and sets the exit code, as they ask. */
function parse(args: string[], own: string[], targets: number) {
  const names = [...own, "did-json", "min-level", "cwd"];
  const options = Object.fromEntries(names.map((name) => [name, { type: "string" as const }]));
  const { values, positionals } = parseArgs({ args, options, strict: false });
  const { json, ...rest } = values;
  for (const [name, value] of Object.entries(rest)) {
    if (!names.includes(name)) throw misuse(`Unknown flag --${name}`);
    if (typeof value !== "string" || /^(--|$)/.test(value)) throw misuse(`--${name} needs a value`);
  }
  if (positionals.length !== targets) {
    throw misuse(`Expected ${targets} target, got ${positionals.length}`);
  }
  const flags = rest as Flags;
  const minimum = Number(choose(flags, "min-level", ["1", "2", "3", "4", "5"]) ?? 0);
  const finish = ({ text, ...result }: AuditResult) => {
    console.log(json ? toJson(result) : text);
    if (result.passed === false) {
      process.exitCode = 1;
    } else if (!(Number(result.staticLevel) >= minimum)) {
      // Written so that a level that is not a number falls short too.
      console.error(`frontier-audit: The static candidate is below level ${minimum}.`);
      process.exitCode = 2;
    }
  };
  return { flags, positionals, finish };
}

/** The value of a flag that takes one of a few words. */
function choose<const T extends string>(flags: Flags, name: string, choices: T[]): T | undefined {
  const value = flags[name] as T | undefined;
  if (value === undefined || choices.includes(value)) return value;
  throw misuse(`--${name} is "${value}", but must be one of ${choices.join(", ")}`);
}

function locate({ cwd = "" }: Flags, path: string): string {
  return resolve(cwd, path);
}

function misuse(problem: string): FrontierError {
  return new FrontierError("bad_usage", `${problem}. See frontier-audit --help.`);
}
