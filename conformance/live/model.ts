import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { ROOT } from "../support/programs.ts";

const CACHE =
  process.env.FRONTIER_TEST_PROGRAMS ?? join(homedir(), ".cache", "frontier-test-programs");
const WEIGHTS = "https://huggingface.co/HuggingFaceTB/SmolLM3-3B/resolve/main";
const FILES = [
  "config.json",
  "tokenizer.json",
  "model-00001-of-00002.safetensors",
  "model-00002-of-00002.safetensors",
];

// Each has its own prefix: in a shared one, Ollama loads llama.cpp's libraries and crashes.
const PACKAGES = { ollama: "ollama=0.24.0=cpu*", "llama.cpp": "llama.cpp=9222=cpu*" };

const run = execa({ stdout: 2, stderr: 2 });

export const MODELS = join(CACHE, "models");

/** The path of a server's program. Its package is installed from conda-forge on first use. */
export async function getProgram(name: keyof typeof PACKAGES, program: string): Promise<string> {
  const prefix = join(CACHE, name);
  const path = join(prefix, "bin", program);
  if (!existsSync(path))
    await run("micromamba", ["create", "-y", "-c", "conda-forge", "-p", prefix, PACKAGES[name]]);
  return path;
}

/** The path of SmolLM3-3B at Q4_0. On first use it is made from the published weights, a download of 6 GB. */
export async function getModel(): Promise<string> {
  const model = join(MODELS, "smollm3-3b-q4_0.gguf");
  if (existsSync(model)) return model;
  const work = join(MODELS, "SmolLM3-3B");
  const inWork = (name: string) => join(work, name);
  mkdirSync(work, { recursive: true });
  for (const name of FILES.filter((name) => !existsSync(inWork(name)))) {
    await run("curl", ["-fL#", "-o", inWork("part"), `${WEIGHTS}/${name}`]);
    renameSync(inWork("part"), inWork(name));
  }
  await run("python3", ["-m", "venv", inWork("python")]);
  await run(inWork("python/bin/pip"), ["install", "-q", "gguf==0.19.0"]);
  await run(inWork("python/bin/python"), [
    join(ROOT, "conformance/live/to-gguf.py"),
    work,
    inWork("whole.gguf"),
  ]);
  await run(await getProgram("llama.cpp", "llama-quantize"), [
    inWork("whole.gguf"),
    inWork("part"),
    "Q4_0",
  ]);
  renameSync(inWork("part"), model);
  rmSync(work, { recursive: true });
  return model;
}
