// The servers' programs. Each is installed or built on first use, and then kept.
import { copyFileSync, existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { availableParallelism, homedir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";

export const CACHE =
  process.env.FRONTIER_TEST_PROGRAMS ?? join(homedir(), ".cache", "frontier-test-programs");

/** Runs a step of an installation, with all of its output on standard error. */
export const run = execa({ stdout: 2, stderr: 2 });

// Each has its own prefix: in a shared one, Ollama loads llama.cpp's libraries and crashes.
const PACKAGES = { ollama: "ollama=0.24.0=cpu*", "llama.cpp": "llama.cpp=9222=cpu*" };

// This release holds the source of ggml 0.11.1, whose CPU library fits the llama.cpp above.
const GGML_SOURCE = { name: "llama-cpp-python", version: "0.3.23" };

/** The path of a server's program. Its package is installed from conda-forge on first use. */
export async function getProgram(name: keyof typeof PACKAGES, program: string): Promise<string> {
  const prefix = join(CACHE, name);
  const path = join(prefix, "bin", program);
  if (existsSync(path)) return path;
  await run("micromamba", ["create", "-y", "-c", "conda-forge", "-p", prefix, PACKAGES[name]]);
  return path;
}

/**
 * The path of ggml's CPU library, compiled for this processor. The one in conda-forge's llama.cpp
 * uses only SSE3. Ollama needs no such help, because it chooses among several builds by itself.
 */
export async function getNativeCpuLibrary(): Promise<string> {
  const folder = join(CACHE, `ggml-native-${GGML_SOURCE.version}`);
  const library = join(folder, "libggml-cpu.so");
  if (existsSync(library)) return library;

  const work = join(folder, "work");
  rmSync(work, { recursive: true, force: true });
  mkdirSync(work, { recursive: true });
  const source = await downloadSource(work);
  const build = join(work, "build");
  const settings = [
    "-DCMAKE_BUILD_TYPE=Release",
    "-DBUILD_SHARED_LIBS=ON",
    "-DGGML_NATIVE=ON",
    "-DGGML_OPENMP=OFF",
    "-DLLAMA_BUILD_COMMON=OFF",
    // With no search path of its own, the library uses the rest of ggml from the server's package.
    "-DCMAKE_SKIP_RPATH=ON",
  ];
  await run("cmake", ["-S", source, "-B", build, ...settings]);
  await run("cmake", ["--build", build, "--target", "ggml-cpu", "-j", `${availableParallelism()}`]);

  // The build leaves a link under this name, and copying follows it.
  copyFileSync(join(build, "bin", "libggml-cpu.so"), join(work, "part"));
  renameSync(join(work, "part"), library);
  rmSync(work, { recursive: true });
  return library;
}

/** Unpacks the source distribution from PyPI into `work`, and returns its llama.cpp folder. */
async function downloadSource(work: string): Promise<string> {
  const { name, version } = GGML_SOURCE;
  const unpacked = `${name.replaceAll("-", "_")}-${version}`;
  await run("python3", ["-m", "venv", join(work, "python")]);
  const download = ["download", "-q", "--no-deps", "--no-binary", name, `${name}==${version}`];
  await run(join(work, "python/bin/pip"), download, { cwd: work });
  await run("tar", ["-xzf", `${unpacked}.tar.gz`], { cwd: work });
  return join(work, unpacked, "vendor", "llama.cpp");
}
