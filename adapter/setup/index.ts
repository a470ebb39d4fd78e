import type { Host } from "../base/host.ts";
import type { SetupOptions, SetupReport } from "./setup.ts";

/**
 * Examines this installation. It is ready only after a real tool call through each installed
 * harness.
 */
export async function runSetup(options: SetupOptions, host: Host): Promise<SetupReport> {
  const { examine } = await import("./setup.ts");
  return examine(options, host);
}
