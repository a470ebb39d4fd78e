// Writes the lock that identifies the audit's scoring policy. With --check, lists what differs from
// it instead.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { posix } from "node:path";
import { RULES } from "../adapter/audit/kit/rules.ts";
import { sha256 } from "../adapter/base/hash.ts";
import { prettyJson } from "../adapter/files/documents.ts";

const LOCK = "adapter/audit/audit-snapshot-lock.json";
const { name, version } = JSON.parse(readFileSync("package.json", "utf8"));
const kit = readdirSync("adapter/audit/kit").map((file) => `kit/${file}`);
const paths = [...kit, ...["schema", "sign", "verify"].map((part) => `../protocol/aar-${part}.ts`)];
const files = Object.fromEntries(
  paths
    .filter((path) => !path.endsWith(".test.ts"))
    .sort()
    .map(pin),
);
const lock = prettyJson({
  canonical_sources: {
    aar: {
      repository: "frontier-infra/agentcontrolplane",
      commit: "b6f83c603875fd2c9d613e11ff5fc186270c4606",
    },
    kit: {
      repository: "frontier-infra/the-machine",
      commit: "964a5b3985024cd8d24b08e108087f2b8f4216d5",
    },
  },
  files,
  generated_by: "npm run sync:audit",
  package: name,
  package_version: version,
});

if (!process.argv.includes("--check")) writeFileSync(LOCK, lock);
else if (readFileSync(LOCK, "utf8") !== lock) {
  const locked = JSON.parse(readFileSync(LOCK, "utf8")).files;
  for (const path of Object.keys({ ...locked, ...files })) {
    const difference = !locked[path] ? "extra" : !files[path] ? "missing" : "changed";
    if (JSON.stringify(locked[path]) !== JSON.stringify(files[path]))
      console.error(`${difference}: ${path}`);
  }
  console.error(`${LOCK} is out of date. If the change is meant, run npm run sync:audit.`);
  process.exitCode = 1;
}

/** The rules' table survives bundling byte for byte, so every run can check it. */
function pin(path: string) {
  const source = posix.join("adapter/audit", path);
  const source_sha256 = sha256(readFileSync(source));
  const generated_sha256 = path === "kit/rules.ts" ? sha256(RULES) : source_sha256;
  return [path, { generated_sha256, source, source_sha256 }] as const;
}
