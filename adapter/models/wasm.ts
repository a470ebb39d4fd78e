import { setFlagsFromString } from "node:v8";

/**
 * Stops V8 from optimising undici's WebAssembly parser, which takes longer than a whole short
 * command and delays its exit. The setting affects the whole process, so only our own programs call
 * this, and never inside a host.
 */
export function skipWasmOptimiser(): void {
  setFlagsFromString("--no-wasm-dynamic-tiering --no-wasm-tier-up");
}
