import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/programs.ts";
import { CACHE, getProgram, run } from "./programs.ts";

const WEIGHTS = "https://huggingface.co/HuggingFaceTB/SmolLM3-3B/resolve/main";
const FILES = [
  "config.json",
  "tokenizer.json",
  "model-00001-of-00002.safetensors",
  "model-00002-of-00002.safetensors",
];

export const MODELS = join(CACHE, "models");

/** The path of SmolLM3-3B at Q4_0. On first use it is made from 6 GB of published weights. */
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
  const converter = join(ROOT, "conformance/live/to-gguf.py");
  await run(inWork("python/bin/python"), [converter, work, inWork("whole.gguf")]);
  const quantize = await getProgram("llama.cpp", "llama-quantize");
  await run(quantize, [inWork("whole.gguf"), inWork("part"), "Q4_0"]);
  renameSync(inWork("part"), model);
  rmSync(work, { recursive: true });
  return model;
}
