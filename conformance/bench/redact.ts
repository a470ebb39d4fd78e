// The cost of redaction: loading the rules, real source, and hostile input at two sizes.
import { readFileSync } from "node:fs";
import { globSync } from "tinyglobby";
import { redact } from "../../adapter/secrets/redact.ts";

const HOSTILE = [
  ...[
    "a",
    " ",
    "\\",
    '"',
    "1",
    "\n",
    "password=",
    "password: x(",
    'password="',
    "token=a.",
    "a://b:",
    "curl ",
    "SG.a",
  ],
  ...[
    "xoxb-",
    "eyJaaaaaaaa.",
    "sk-ant-",
    "Bearer a",
    "-----END PRIVATE KEY-----",
    `${"Zz".repeat(32)}\n`,
    "?token=",
    "-----BEGIN PRIVATE KEY-----\n",
    "mysql ",
    "Zz/ ",
  ],
];

async function time(text: string) {
  const start = performance.now();
  const { count } = await redact(text);
  return { ms: performance.now() - start, count };
}

console.log(`first call: ${(await time("hello")).ms.toFixed(0)} ms`);

const total = { files: 0, changed: 0, megabytes: 0, ms: 0 };
for (const path of globSync("node_modules/**/*.{js,mjs,cjs,ts,json,yml,yaml}")) {
  const text = readFileSync(path, "utf8");
  const { ms, count } = await time(text);
  total.files++;
  total.changed += Number(count > 0);
  total.megabytes += text.length / 1e6;
  total.ms += ms;
}
console.log(
  `node_modules: ${total.changed} of ${total.files} files changed, ${(total.ms / total.megabytes).toFixed(0)} ms per MB`,
);

for (const unit of HOSTILE) {
  const [small, large] = [
    await time(unit.repeat(1e5 / unit.length)),
    await time(unit.repeat(1e6 / unit.length)),
  ];
  console.log(
    `${JSON.stringify(unit.slice(0, 26))}: 0.1 MB ${small.ms.toFixed(0)} ms, 1 MB ${large.ms.toFixed(0)} ms`,
  );
}
