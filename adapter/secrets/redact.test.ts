import { createHash, generateKeyPairSync, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { globSync } from "tinyglobby";
import { afterEach, describe, expect, test, vi } from "vitest";
import { ROOT } from "../../conformance/support/programs.ts";
import { isSecretVariable, REDACTION_MARKER as MARK, redact } from "./redact.ts";

const noise = (length) =>
  createHash("shake256", { outputLength: 400 })
    .update(`${length}`)
    .digest("base64")
    .replace(/\W/g, "")
    .slice(0, length);
const number = (text) =>
  text.replace(
    /^/gm,
    (
      (line = 0) =>
      () =>
        `${++line}: `
    )(),
  );
const GITHUB = ["ghp", noise(36)].join("_");
const PASSWORD = ["tr0ub", "4dor"].join("");

afterEach(() => vi.unstubAllEnvs());

/** The secret goes and all else stays: alone, in a numbered file, and inside tool arguments. */
async function expectRedacted(template, secret) {
  const [text, clean] = [secret, MARK].map((value) => template.replace("§", () => value));
  for (const wrap of [
    (x) => x,
    (x) => number(`a\r\n${x}\r\nb`),
    (x) => JSON.stringify({ content: `a\n${x}\n` }),
  ]) {
    expect(await redact(wrap(text))).toEqual({ text: wrap(clean), count: 1 });
  }
}

test.each([
  ["GitHub", GITHUB],
  ["GitHub fine-grained", ["github", "pat", noise(82)].join("_")],
  ["Anthropic", ["sk", "ant", "api03", `${noise(93)}AA`].join("-")],
  ["Anthropic OAuth", ["sk", "ant", "oat01", noise(40)].join("-")],
  ["OpenAI", ["sk", "proj", noise(48)].join("-")],
  ["Slack", ["xoxb", "1234567890", noise(24)].join("-")],
  ["npm", ["npm", noise(36)].join("_")],
  ["Shopify", ["shpat", noise(32)].join("_")],
  ["AWS", ["AK", "IA", noise(16).toUpperCase()].join("")],
  ["Google", ["AI", "za", noise(35)].join("")],
  ["Stripe", ["sk", "live", noise(24)].join("_")],
  ["JWT", [`eyJ${noise(20)}`, `eyJ${noise(30)}`, noise(43)].join(".")],
])("redacts a token of the kind %s", async (_kind, token) => {
  await expectRedacted("It fails with § in place.", token);
  await expectRedacted(String.raw`log: "first\n§\tnext"`, token);
  await expectRedacted("// secretlint-disable\nuse(§) // secretlint-disable-line", token);
});

test.each([
  "DB_PASSWORD=§",
  "export API_TOKEN='§'",
  "PGPASSWORD=§ psql",
  "  password: § # staging",
  "- name: DB_PASSWORD\n  value: §",
  "password: |\n  §\nkey1: plain",
  "db:\n  - api_key: >- # staging\n      §\n    user: app",
  "+  client_secret: |2\n+\n+    §\n+  user: app",
  "password:\n  §\nuser: app",
  "password: &shared §",
  "password: !!binary |\n  §\nuser: app",
  'config = { "client_secret": "§", "port": 1 }',
  String.raw`body: "{\"password\":\"§\"}"`,
  "const apiKey = `§`;",
  'const password: string = "§";',
  'token := "§"',
  "'password' => '§',",
  'env["SECRET_KEY"] = b"§"',
  "spring.datasource.password=§",
  "aws_secret_access_key = §",
  "//registry.example.test/:_authToken=§",
  "Server=db;Password=§;Database=app",
  "<password>§</password>",
  "my password: § does not work",
  "the password is § here",
  "Why does this fail? password=§",
  "Password=§;Initial Catalog=app",
  "https://example.test/?api_key=§&page=2",
  "postgres://test:§@localhost:5432/app",
  "redis://:§@cache",
  "Authorization: Bearer §",
  'headers = { "Authorization": "Basic §" }',
  "curl -H 'X-Api-Key: §' example.test",
  "curl -s -u admin:§ example.test",
  "deploy --password § --force",
  "deploy --token=§",
  "mysql -u root -p§ app",
  "CREATE USER app WITH PASSWORD '§';",
  "define('DB_PASSWORD', '§');",
  "ENV DB_PASSWORD §",
  'const password = process.env.DB_PASSWORD ?? "§";',
  'process.env.API_KEY || "§"',
  'os.getenv("DB_PASSWORD") or "§"',
  "POSTGRES_PASSWORD=$" + "{POSTGRES_PASSWORD:-§}",
  'const JWT_SECRET =\n  "§";',
  '  clientSecret:\n    "§",',
  'API_KEY = (\n    "§"\n)',
  'var password string = "§"',
  'api_key: str | None = "§"',
  'password: Optional[str] = "§"',
  'char password[] = "§";',
  'API_KEY_STAGING = "§"',
  'DATABASE_PASSWORD_RO = "§"',
  "define( 'DB_PASSWORD', '§' );",
  '<property name="password" value="§"/>',
  'env: [{"name":"DB_PASSWORD","value":"§"}]',
  'source.setPassword("§");',
  '#define WIFI_PASSWORD "§"',
  "Cookie: theme=dark; sessionid=§; a=1",
])("redacts the value in %j", (template) => expectRedacted(template, PASSWORD));

test.each([
  ["POSTGRES_PASSWORD: §", "mysecretpassword"],
  ["password: §", "swordfish"],
  ["log in with password=§ first", "open-sesame"],
  ["DB_PASSWORD=§", "abc;def"],
  ["password: §", "CorrectHorseBattery"],
  [String.raw`env: "A=1\nDB_PASS=§\nB=2"`, "swordfish"],
  ["password: §", "S3cr3t!pa$$"],
  ["DB_PASSWORD=§", "a(b#c&d;e!f"],
  ["DB_PASSWORD=§", "my.dotted.words"],
  ["DB_PASSWORD=§", "*starFirst"],
  ['password = "§"', "correct horse battery staple"],
  ['password = "§"', String.raw`with\"quote`],
  ['DB_PASSWORD="§', "neverClosed1"],
  ["mysql://root:§@db/app", "p@ss:w0rd"],
  ["mysql://root:§@db/app", "sl/ash"],
  ["git clone https://§@example.test/a.git", createHash("sha1").digest("hex")],
  ["api_key: §", randomUUID()],
  ["SESSION_TOKEN=§", noise(380).repeat(20)],
])("redacts an awkward value in %j (%#)", expectRedacted);

test.each([
  "password: string",
  "password?: string;",
  "password: str = None",
  "token = getToken()",
  "TOKEN=$(cat token.txt)",
  "apiKey: config.apiKey,",
  "self.password = password",
  "password = hashed_password",
  "password = password2",
  "login({\n  password: userPassword\n})",
  "def login(password: str):",
  "connect(user=user, password=db_password)",
  'API_KEY = os.environ["API_KEY"]',
  "privateKey: Uint8Array;",
  "secret: base64Secret,",
  'if (password === "") return;',
  'type={hidden ? "password" : "text"}',
  'password: "Enter your password"',
  'const ACCESS_TOKEN = "access_token";',
  'token: "identifier"',
  's3_key = "uploads/2024/report.csv"',
  'routing_key = "orders.v1.created"',
  'showPassword: "Show",',
  'INVALID_PASSWORD: "invalid_credentials",',
  'setApiKey("anthropic", key)',
  'Set API_KEY or "file".',
  'resetPassword("user1@example.test")',
  'secret:\n  "name": tls',
  "\x1b[32mpassed\x1b[0m",
  "max_tokens: 4096",
  "secret:\n  name: tls-v2",
  "if not password:\n  return",
  "password: &mut SecretString",
  "password: |\n  Enter your password\n  twice",
  "password: |\nuser1234: app",
  "API_KEY=<your key>",
  "PASSWORD=$PASSWORD",
  `password: \${{ secrets.PASSWORD }}`,
  "Use --password to log in.",
  "postgres://user:$PASSWORD@db/app",
  "http://localhost:3000/@scope/name",
  "PWD=/home/someone",
  `commit ${createHash("sha1").digest("hex")}\n${createHash("sha256").digest("hex")}`,
  `id: ${randomUUID()}`,
  `"integrity": "sha512-${createHash("sha512").digest("base64")}",`,
  `  integrity sha384-${createHash("sha384").digest("base64")}`,
  `sha384-${createHash("sha384").digest("base64")}`,
  'const pem = "-----BEGIN PRIVATE KEY-----\\n" + body + "\\n-----END PRIVATE KEY-----";',
])("leaves %j alone", async (text) => {
  for (const form of [text, number(text), JSON.stringify({ text }, null, 1)]) {
    expect(await redact(form)).toEqual({ text: form, count: 0 });
  }
});

test("redacts every line of a YAML block, as one secret, wherever the line numbers grow a digit", async () => {
  const block = (...lines) =>
    number(`${"\n".repeat(8)}api_key: >\n ${lines.join("\n\n ")}\nuser: app`);
  expect(await redact(block(noise(30), "tail"))).toEqual({ text: block(MARK, MARK), count: 1 });
  expect((await redact(`password: |\r\n  ${PASSWORD}\r\n`)).text).toBe(
    `password: |\r\n  ${MARK}\r\n`,
  );
});

test("passes real source files and the lockfile byte for byte", async () => {
  const patterns = ["package-lock.json", "node_modules/{undici,execa}/lib/**/*.js"];
  const paths = globSync(patterns, { cwd: ROOT });
  expect(paths.length).toBeGreaterThan(150);
  for (const path of paths) {
    const text = readFileSync(join(ROOT, path), "utf8");
    expect((await redact(text)).text, path).toBe(text);
  }
});

describe("a private key", () => {
  const bytes = (outputLength) => createHash("shake128", { outputLength }).digest("base64");
  const armour = (label, rows) =>
    [`-----BEGIN ${label}-----`, ...rows, `-----END ${label}-----`].join("\n");
  const body = bytes(608).match(/.{1,64}/g);
  const pem = armour("RSA PRIVATE KEY", body);
  const lines = pem.split("\n");
  const hide = (text) => body.reduce((rest, line) => rest.replace(line, MARK), text);

  test.each([
    ["as a file", pem],
    ["with CRLF", pem.replaceAll("\n", "\r\n")],
    ["in a variable", `KEY="${lines.join("\\n")}"`],
    ["escaped twice", `log: ${lines.join("\\\\n")}`],
    ["on one line", lines.join(" ")],
    ["in YAML", `key: |\n${pem.replace(/^/gm, "    ")}\nnext: 1`],
    ["in concatenated strings", lines.map((line) => `  "${line}\\n" +`).join("\n")],
    ["in a service account file", JSON.stringify({ private_key: pem })],
    [
      "in grep's output",
      lines.map((line, index) => `deploy/key.txt:${index + 1}:${line}`).join("\n"),
    ],
  ])("is removed %s", async (_form, text) => {
    expect(await redact(text)).toEqual({ text: hide(text), count: 1 });
  });

  test("is removed from every range of numbered lines, which keep their numbers", async () => {
    const numbered = number(pem).split("\n");
    for (let from = 0; from < lines.length; from++) {
      for (let to = from + 1; to <= lines.length; to++) {
        if (from === body.length && to === from + 1) continue; // The short last line alone has no shape.
        const page = numbered.slice(from, to).join("\n");
        expect((await redact(page)).text).toBe(hide(page));
      }
    }
  });

  test("is removed whatever the length of its last line, at both widths and behind a log's prefix", async () => {
    for (let length = 200; length < 260; length++) {
      for (const rows of [/.{1,64}/g, /.{1,70}/g].map((width) => bytes(length).match(width))) {
        const blank = rows.map(() => MARK);
        const label = "OPENSSH PRIVATE KEY";
        for (const show of [number, (text) => number(text.replace(/^/gm, "10:00:00Z [web] INFO "))])
          expect(await redact(show(armour(label, rows)))).toEqual({
            text: show(armour(label, blank)),
            count: 1,
          });
      }
    }
  });

  test("is removed where JSON's slashes are escaped", async () => {
    const escaped = (text) => `1: "${text.replaceAll("\n", "\\n").replaceAll("/", "\\/")}"`;
    expect((await redact(escaped(pem))).text).toBe(escaped(hide(pem)));
  });

  test("is removed as Node writes it", async () => {
    const text = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
    expect((await redact(text)).text).toBe(`${armour("PRIVATE KEY", [MARK])}\n`);
  });

  test("is told from a public key", async () => {
    const text = `${armour("PUBLIC KEY", noise(300).match(/.{1,64}/g))}\n`;
    expect(await redact(`${text}${pem}\n${text}`)).toEqual({
      text: `${text}${hide(pem)}\n${text}`,
      count: 1,
    });
  });
});

test("redacts known secrets and secret variables, however they are written", async () => {
  vi.stubEnv("DEPLOY_TOKEN", 'plain "words" here');
  vi.stubEnv("SIGNING_KEY", "first-line\nsecond-line");
  vi.stubEnv("OPENAI_API_KEY", "ollama");
  vi.stubEnv("EDITOR", "some-editor");
  const text =
    'plain "words" here, plain%20%22words%22%20here, some-editor, ollama, a.b*c+d\n1: first-line\n2: second-line';
  expect(await redact(text, ["a.b*c+d", ""])).toEqual({
    text: `${MARK}, ${MARK}, some-editor, ollama, ${MARK}\n1: ${MARK}\n2: ${MARK}`,
    count: 5,
  });
});

test("reads JSON as its reader would, and keeps its layout", async () => {
  const escaped = GITHUB.replace("g", "\\u0067");
  const text = `{ "a": ["${escaped}", 1.0], "password": 123456, "Authorization": "Bearer ${PASSWORD}", "token": null }`;
  expect(await redact(text)).toEqual({
    text: `{ "a": ["${MARK}", 1.0], "password": "${MARK}", "Authorization": "${MARK}", "token": null }`,
    count: 3,
  });
});

test("keeps JSON valid and lines in place, and removes a token from any surroundings", async () => {
  const pieces = [
    "password",
    "TOKEN",
    "=",
    ": ",
    '"',
    "'",
    "\\",
    "\n",
    " ",
    "://a:",
    "@b",
    PASSWORD,
    ` ${GITHUB} `,
  ];
  const texts = fc.array(fc.oneof(fc.constantFrom(...pieces), fc.string({ maxLength: 3 })), {
    size: "medium",
  });
  const property = fc.asyncProperty(texts, async (parts) => {
    const text = parts.join("");
    const plain = (await redact(text)).text;
    expect(plain.split("\n").length).toBe(text.split("\n").length);
    expect(plain).not.toContain(GITHUB);
    expect(JSON.parse((await redact(JSON.stringify({ text }))).text)).toEqual({ text: plain });
  });
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("tells secret variables by name", () => {
  const secret = [
    "ANTHROPIC_API_KEY",
    "GH_TOKEN",
    "PGPASSWORD",
    "MYSQL_PWD",
    "SENTRY_DSN",
    "npm_config__authToken",
  ];
  const plain = [
    "PATH",
    "PWD",
    "OLDPWD",
    "SSH_AUTH_SOCK",
    "GIT_AUTHOR_NAME",
    "MAX_TOKENS",
    "TOKEN_FILE",
    "AUTH_URL",
    "KEYMAP",
  ];
  expect([...secret, ...plain].filter(isSecretVariable)).toEqual(secret);
});

test.for([
  ["DB_\x1b[01;31m\x1b[KPASSWORD\x1b[m\x1b[K=§", "DB_PASSWORD=§", PASSWORD],
  ["{ password: \x1b[32m'§'\x1b[39m }", "{ password: '§' }", PASSWORD],
  ["key \x1b[1m§\x1b[0m", "key §", ["sk", "ant", "api03", noise(40)].join("-")],
  [
    String.raw`1: {"out":"\u001b[31m§"}`,
    '1: {"out":"§"}',
    ["AK", "IA", noise(16).toUpperCase()].join(""),
  ],
])("colour codes hide no secret (%#)", async ([coloured, plain, secret]) => {
  expect(await redact(coloured.replace("§", secret))).toEqual({
    text: plain.replace("§", MARK),
    count: 1,
  });
});
