import { join } from "node:path";
import { build } from "esbuild";
import { execa } from "execa";
import { expect, test } from "vitest";
import { makeFolder } from "../conformance/support/folders.ts";
import { directImports } from "./direct-imports.mjs";

const ADAPTER = {
  "adapter/index.ts": [
    'export { type Count, one, one as first } from "./one.ts";',
    'export { two } from "./two.ts";',
  ].join("\n"),
  "adapter/one.ts": "export type Count = number; export const one = 1;",
  "adapter/two.ts": 'console.log("two ran"); export const two = 2;',
};

async function buildAndRun(specifiers) {
  const main = `import { ${specifiers} } from "./adapter/index.ts";\nconsole.log(value);`;
  const folder = makeFolder({ ...ADAPTER, "main.ts": main });
  const { outputFiles } = await build({
    entryPoints: [join(folder, "main.ts")],
    plugins: [directImports(join(folder, "adapter/index.ts"))],
    bundle: true,
    write: false,
    logLevel: "silent",
  });
  const options = { input: outputFiles[0].text, extendEnv: false, env: {} };
  return (await execa(process.execPath, options)).stdout;
}

test("an aliased import keeps its value, and runs no other module", async () => {
  expect(await buildAndRun("type Count,\n  one as value,\n")).toBe("1");
});

test.for(["first as value", "/* The first, of two. */ one as value"])(
  "an import of `%s` is left to the entry",
  async (specifiers) => expect(await buildAndRun(specifiers)).toBe("two ran\n1"),
);

test("a name that the entry lacks fails the build", async () => {
  await expect(buildAndRun("value")).rejects.toThrow("No matching export");
});
