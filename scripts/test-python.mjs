// Runs the Python binding's tests straight from its folder. Without Python they are skipped, or
// fail under CI=true.
import { spawnSync } from "node:child_process";

const cwd = new URL("../conformance/python", import.meta.url);
const { error, status } = spawnSync("python3", ["-B", "-m", "unittest"], { cwd, stdio: "inherit" });
if (error)
  console.warn(
    `The Python tests did not run (${error.message}). They need python3, 3.10 or later.`,
  );
process.exitCode = error ? Number(process.env.CI === "true") : (status ?? 1);
