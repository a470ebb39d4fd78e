#!/usr/bin/env node
import { dirname, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { FrontierError, runAudit, toPlainText, toProblem, verifyAudit } from "../adapter/index.ts";
import { toJson } from "./output.ts";

const HELP = `frontier-audit run <target> [--out DIR] [--name NAME] [--shape auto|machine|orchestrator]
    [--sign-key JWK --did-json FILE] [--subject DID] [--principal DID]
    [--verifier-independence same_principal|separate_principal|third_party]
frontier-audit verify --did-json FILE [--evidence FILE] [--aar FILE] [--target DIR]

Both take --min-level 1..5, --cwd DIR and --json. Exit 0: done. 1: failed or misused. 2: below --min-level.
A static hit is a lead, and certifies nothing.`;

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
  const { flags, positionals, at, choose, finish } = parse(args, names, 1);
  const { "sign-key": key, "did-json": did, name, subject, principal } = flags;
  const independence = choose("verifier-independence", [
    "same_principal",
    "separate_principal",
    "third_party",
  ]);
  if ((key || did || principal || independence) && !(key && did))
    throw misuse("Signing needs --sign-key and --did-json");
  const signing =
    key && did ? { signKey: at(key), didJson: at(did), principal, independence } : undefined;
  const shape = choose("shape", ["auto", "machine", "orchestrator"]);
  const out = at(flags.out ?? "frontier-audit-evidence");
  finish(await runAudit({ target: at(`${positionals[0]}`), out, name, shape, subject, signing }));
}

async function verify(args: string[]): Promise<void> {
  const { flags, at, finish } = parse(args, ["evidence", "aar", "target"], 0);
  if (!flags["did-json"]) throw misuse("verify needs --did-json, the signer's DID document");
  const evidence = at(flags.evidence ?? "evidence.json");
  const aar = at(flags.aar ?? join(dirname(evidence), "aar.json"));
  finish(
    await verifyAudit({
      evidence,
      aar,
      didJson: at(flags["did-json"]),
      target: flags.target && at(flags.target),
    }),
  );
}

function parse(args: string[], own: string[], targets: number) {
  const names = [...own, "did-json", "min-level", "cwd"];
  const options = Object.fromEntries(names.map((name) => [name, { type: "string" as const }]));
  const { values, positionals } = parseArgs({ args, options, strict: false });
  const { json, ...rest } = values;
  for (const [name, value] of Object.entries(rest)) {
    if (!names.includes(name)) throw misuse(`Unknown flag --${name}`);
    if (typeof value !== "string" || /^(--|$)/.test(value)) throw misuse(`--${name} needs a value`);
  }
  if (positionals.length !== targets)
    throw misuse(`Expected ${targets} target, got ${positionals.length}`);
  const flags = rest as Record<string, string | undefined>;
  const choose = <const T extends string>(name: string, choices: T[]) => {
    if (flags[name] === undefined || choices.includes(flags[name] as T))
      return flags[name] as T | undefined;
    throw misuse(`--${name} is "${flags[name]}", but must be one of ${choices.join(", ")}`);
  };
  const minimum = Number(choose("min-level", ["1", "2", "3", "4", "5"]) ?? 0);
  const finish = ({
    text,
    ...result
  }: {
    text: string;
    staticLevel: number | null;
    passed?: boolean;
  }) => {
    console.log(json ? toJson(result) : text);
    process.exitCode = result.passed === false ? 1 : Number(result.staticLevel) >= minimum ? 0 : 2;
    if (process.exitCode === 2)
      console.error(`frontier-audit: The static candidate is below level ${minimum}.`);
  };
  return {
    flags,
    positionals,
    choose,
    finish,
    at: (path: string) => resolve(flags.cwd ?? "", path),
  };
}

function misuse(problem: string): FrontierError {
  return new FrontierError("bad_usage", `${problem}. See frontier-audit --help.`);
}
