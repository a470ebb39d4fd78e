// Runs before every test file: a temporary home, and no variable that is not on the list.
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";

const ALLOWED = /^(PATH|LANG|CI|NODE_ENV|VITEST.*|FRONTIER_TEST_.*)$/;
const FOR_NPM =
  /^(npm_config_(cache|userconfig|registry|cafile)|NODE_EXTRA_CA_CERTS|(https?|no)_proxy)$/i;

process.env.FRONTIER_TEST_PROGRAMS ??= join(homedir(), ".cache", "frontier-test-programs");
process.env.FRONTIER_TEST_TMP ??= realpathSync(tmpdir());
// What npm needs to reach this machine's registry, for the tests that install.
process.env.FRONTIER_TEST_NPM ??= JSON.stringify({
  npm_config_cache: join(homedir(), ".npm"),
  npm_config_userconfig: join(homedir(), ".npmrc"),
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => FOR_NPM.test(name))),
});
const root = mkdtempSync(join(process.env.FRONTIER_TEST_TMP, "frontier-test-"));

for (const name of Object.keys(process.env)) if (!ALLOWED.test(name)) delete process.env[name];
process.env.HOME = join(root, "home");
process.env.TMPDIR = join(root, "tmp");
process.env.FRONTIER_TEST_ROOT = root;
mkdirSync(process.env.HOME);
mkdirSync(process.env.TMPDIR);

afterAll(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
