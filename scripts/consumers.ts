// `sync DIR` gives a consumer an offline copy of the health protocol; `check DIR` says whether that
// copy is current.
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { prettyJson } from "../adapter/files/documents.ts";
import { HEALTH_SCHEMA_VERSION } from "../adapter/protocol/health.ts";
import { HealthRecordSchema } from "../adapter/protocol/health-schema.ts";
import manifest from "../package.json" with { type: "json" };
import { FOLDERS, findDrift, LOCK, sha256 } from "./protocol-lock.mjs";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const RECORDS = "conformance/runtime-health/records";

try {
  const [action, folder, ...rest] = process.argv.slice(2);
  if (!folder || rest.length || (action !== "sync" && action !== "check")) {
    throw new Error("Usage: npm run sync:consumers -- DIR, or npm run check:consumers -- DIR");
  }
  // npm runs scripts in the package's root; INIT_CWD is where the user typed the command.
  const root = resolve(process.env.INIT_CWD ?? ".", folder);
  if (!existsSync(join(root, ".codex-plugin/plugin.json"))) {
    throw new Error(`${root} has no .codex-plugin/plugin.json. Name the root of a plugin.`);
  }
  const files = snapshot();
  if (action === "sync") write(realpathSync(root), files);
  const drift = findDrift(
    root,
    Object.fromEntries([...files].map(([path, text]) => [path, sha256(text)])),
  );
  console.log(drift.join("\n") || `The snapshot in ${root} is current.`);
  process.exitCode = drift.length ? 1 : 0;
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}

/** Every generated file by its path in the consumer, the lock last. */
function snapshot(): Map<string, string> {
  const read = (source: string) => readFileSync(join(ROOT, source), "utf8");
  const generated: [path: string, source: string, make: (source: string) => string][] = [
    ["assets/generated/check-protocol-lock.mjs", "scripts/protocol-lock.mjs", read],
    [
      "assets/generated/runtime-health.mjs",
      "adapter/protocol/health.ts",
      (source) => bundle(source, read(source)),
    ],
    [
      "assets/runtime-health-contract.schema.json",
      "adapter/protocol/health-schema.ts",
      () => prettyJson(HealthRecordSchema),
    ],
  ];
  for (const name of readdirSync(join(ROOT, RECORDS)).sort()) {
    generated.push([`evals/fixtures/runtime-health/${name}`, `${RECORDS}/${name}`, read]);
  }
  const files = new Map<string, string>();
  const locked: Record<string, object> = {};
  for (const [path, source, make] of generated) {
    const text = make(source);
    files.set(path, text);
    locked[path] = { generated_sha256: sha256(text), source, source_sha256: sha256(read(source)) };
  }
  const origin = {
    canonical_repository: manifest.name,
    protocol_package_version: manifest.version,
  };
  return files.set(
    LOCK,
    prettyJson({ ...origin, schema_version: HEALTH_SCHEMA_VERSION, files: locked }),
  );
}

function bundle(source: string, sourceText: string): string {
  const js = `// Generated from ${manifest.name}, ${source} (SHA-256 ${sha256(sourceText)}). Do not edit.`;
  const { outputFiles } = buildSync({
    absWorkingDir: ROOT,
    entryPoints: [source],
    banner: { js },
    bundle: true,
    format: "esm",
    write: false,
  });
  return outputFiles.map(({ text }) => text).join("");
}

/** Files that the consumer added are reported, never deleted. */
function write(root: string, files: Map<string, string>): void {
  const folders = ["assets", "evals", "evals/fixtures", ...FOLDERS].map((folder) =>
    join(root, folder),
  );
  const link = folders.find((folder) => existsSync(folder) && realpathSync(folder) !== folder);
  if (link) throw new Error(`${link} is a symbolic link. Make it a folder, then retry.`);
  for (const [path, text] of files) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    // A link in the file's place is replaced, not written through.
    rmSync(join(root, path), { force: true });
    writeFileSync(join(root, path), text);
  }
}
