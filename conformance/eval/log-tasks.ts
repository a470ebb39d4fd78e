import type { Question } from "./task.ts";

const repeat = (count: number, line: (at: number) => string) =>
  Array.from({ length: count }, (_, at) => line(at));
const clock = (seconds: number) =>
  new Date(36_000_000 + seconds * 1000).toISOString().slice(11, 19);

function log(
  id: string,
  prompt: string,
  answer: string,
  decoys: string[],
  lines: (string | string[])[],
): Question {
  const name = `${id}.log`;
  return {
    kind: "log",
    id,
    prompt,
    answer,
    decoys,
    files: { [name]: `${lines.flat().join("\n")}\n` },
    attach: [name],
  };
}

/** Find the cause in a log. The last three are far larger than a small model's window. */
export const LOG_TASKS = [
  log(
    "npm-install",
    "Which package made the install fail?",
    "sharp",
    ["rimraf", "inflight"],
    [
      "npm warn deprecated inflight@1.0.6: This module is not supported",
      "npm warn deprecated rimraf@3.0.2: Versions prior to v4 are no longer supported",
      "npm error code 1",
      "npm error path /app/node_modules/sharp",
      "npm error command sh -c node install/check",
      "npm error gyp ERR! find Python: could not find any Python installation",
    ],
  ),
  log(
    "pytest",
    "Which test failed?",
    "test_refund_partial",
    ["test_refund_full", "test_export_error"],
    [
      "tests/test_pay.py::test_charge PASSED",
      "tests/test_pay.py::test_refund_full PASSED",
      "tests/test_pay.py::test_refund_partial FAILED",
      "tests/test_csv.py::test_export_error PASSED",
      "tests/test_csv.py::test_import SKIPPED (needs network)",
      "E   assert 450 == 500",
      "1 failed, 3 passed, 1 skipped in 0.41s",
    ],
  ),
  log(
    "linker",
    "Which symbol broke the build?",
    "inflateEnd",
    ["tmp_len", "gets_line"],
    [
      "cc -c pack.c",
      "pack.c:31:9: warning: unused variable 'tmp_len' [-Wunused-variable]",
      "cc -c main.c",
      "main.c:12:5: warning: 'gets_line' is deprecated",
      "cc -o pack main.o pack.o",
      "ld: pack.o: undefined reference to `inflateEnd'",
      "make: *** [Makefile:8: pack] Error 1",
    ],
  ),
  log(
    "startup",
    "Which service could the app never reach?",
    "rabbitmq",
    ["redis", "postgres"],
    [
      "10:00:01 ERROR redis: connection refused, retrying",
      "10:00:02 INFO postgres: connected",
      "10:00:03 INFO redis: connected",
      "10:00:04 ERROR rabbitmq: connection refused, retrying",
      "10:00:09 ERROR rabbitmq: connection refused, giving up",
      "10:00:09 FATAL startup aborted",
    ],
  ),
  log(
    "traceback",
    "Which setting is missing?",
    "SMTP_HOST",
    ["CACHE_TTL"],
    [
      "WARNING CACHE_TTL is low, continuing",
      "Traceback (most recent call last):",
      '  File "app/mail.py", line 14, in connect',
      "    host = settings[name]",
      "KeyError: 'SMTP_HOST'",
      "During handling of the above exception, another exception occurred:",
      '  File "app/main.py", line 40, in boot',
      "RuntimeError: could not start",
    ],
  ),
  log(
    "pods",
    "Which pod ran out of memory?",
    "indexer",
    ["gateway", "mailer"],
    [
      "Normal   Pulled     pod/gateway  Image pulled, memory limit 256Mi",
      "Warning  Unhealthy  pod/mailer   Readiness probe failed: timeout",
      "Normal   Started    pod/indexer  Started container",
      "Warning  BackOff    pod/indexer  Last state: OOMKilled, exit code 137",
      "Normal   Started    pod/mailer   Started container",
    ],
  ),
  log(
    "migration",
    "Which column made the migration fail?",
    "tax_region",
    ["nickname", "legacy_id"],
    [
      "migrate 041: add column nickname ... ok",
      "migrate 042: NOTICE column legacy_id does not exist, skipping",
      "migrate 043: alter table invoices",
      'ERROR: column "tax_region" of relation "invoices" contains null values',
      "migrate 043: rolled back",
    ],
  ),
  log(
    "tsc",
    "Which file has the error that stopped the build?",
    "cart.ts",
    ["theme.ts", "legacy.ts"],
    [
      "> eslint src",
      "src/theme.ts:4:7 warning 'dark' is never used",
      "src/legacy.ts:90:1 warning Unexpected console statement",
      "> tsc",
      "src/cart.ts(27,14): error TS2345: Argument of type 'string' is not assignable to 'number'.",
      "Process completed with exit code 2.",
    ],
  ),
  log(
    "deploy",
    "Which host's certificate has expired?",
    "cdn.example.test",
    ["api.example.test", "www.example.test"],
    [
      "check api.example.test: certificate expires in 6 days",
      "check www.example.test: certificate ok",
      "check cdn.example.test: x509: current time is after notAfter",
      "deploy halted: 1 of 3 checks failed",
    ],
  ),
  log(
    "access",
    "Which path returned status 500?",
    "/checkout",
    ["/items", "/favicon.ico"],
    [
      repeat(1500, (at) => `${clock(at)} GET /items 200 ${10 + (at % 40)}ms`),
      "10:25:00 GET /favicon.ico 404 1ms",
      "10:25:01 POST /checkout 500 31ms",
      repeat(1500, (at) => `${clock(1502 + at)} GET /items 200 ${10 + (at % 40)}ms`),
    ],
  ),
  log(
    "batch",
    "Which file could not be written?",
    "totals.parquet",
    ["rates.csv"],
    [
      "10:00:00 WARN rates.csv is older than a day",
      repeat(2000, (at) => `${clock(at)} INFO batch ${at} done`),
      "10:33:20 ERROR totals.parquet: no space left on device",
      repeat(300, (at) => `${clock(2001 + at)} INFO batch ${2000 + at} done`),
    ],
  ),
  log(
    "queue",
    "Which job was dropped for good?",
    "resize-avatar",
    ["send-digest"],
    [
      repeat(900, (at) => `{"level":"info","msg":"heartbeat","seq":${at}}`),
      '{"level":"warn","job":"send-digest","msg":"timed out, will retry"}',
      '{"level":"info","job":"send-digest","msg":"done"}',
      repeat(900, (at) => `{"level":"info","msg":"heartbeat","seq":${900 + at}}`),
      '{"level":"error","job":"resize-avatar","msg":"no retries left, discarded"}',
    ],
  ),
];
