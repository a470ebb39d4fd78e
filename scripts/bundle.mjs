// Each bundle is one file, in which a module runs only when it is first imported. Loading many
// chunks, or running modules that a command never uses, would cost more than the command itself.
import { basename, resolve } from "node:path";
import { build } from "esbuild";
import { directImports } from "./direct-imports.mjs";

/** Libraries that most commands need not even parse. Each is a file beside the bundles. */
const HEAVY = /^(execa|picomatch|smol-toml|@secretlint\/.*|undici|\..*\/sdk\.ts)$/;

/** @type {import("esbuild").BuildOptions} */
const COMMON = {
  bundle: true,
  minify: true,
  platform: "node",
  target: "node20.19",
  mainFields: ["module", "main"],
};

/**
 * Bundles each entry into `outdir`.
 * @param {string} outdir
 * @param {Record<string, string>} entryPoints
 * @param {import("esbuild").BuildOptions} [options]
 */
export async function bundle(outdir, entryPoints, { plugins = [], ...options } = {}) {
  /** @type {Record<string, string>} */
  const heavy = {};
  await build({
    ...COMMON,
    entryPoints,
    outdir,
    outExtension: { ".js": ".mjs" },
    format: "esm",
    external: ["@mariozechner/*"],
    plugins: [...plugins, directImports(resolve("adapter/index.ts")), requireLate(heavy)],
    banner: {
      js: 'const __filename=import.meta.url,require=process.getBuiltinModule("module").createRequire(__filename);',
    },
    ...options,
  });
  await build({
    ...COMMON,
    entryPoints: heavy,
    outdir,
    outExtension: { ".js": ".cjs" },
    format: "cjs",
  });
}

/**
 * Loads Node's own modules and the heavy libraries by `require`, since an `import` would be hoisted
 * to the start of the bundle.
 * @param {Record<string, string>} heavy collects the libraries to build
 * @returns {import("esbuild").Plugin}
 */
function requireLate(heavy) {
  return {
    name: "require-late",
    setup({ onResolve, onLoad }) {
      onResolve({ filter: /./ }, ({ path, namespace, kind, resolveDir }) => {
        if (namespace === "late") return { path, external: true };
        if (path.startsWith("node:") && kind !== "require-call") return { path, namespace: "late" };
        if (!HEAVY.test(path)) return undefined;
        const name = basename(path, ".ts");
        heavy[name] = path.startsWith(".") ? resolve(resolveDir, path) : path;
        return { path: `./${name}.cjs`, namespace: "late" };
      });
      onLoad({ filter: /./, namespace: "late" }, ({ path }) => ({
        contents: `module.exports = require("${path}");`,
      }));
    },
  };
}
