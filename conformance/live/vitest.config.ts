import { defineConfig } from "vitest/config";

// No setup file clears the environment, since getting the model needs the user's network settings.
// Frontier and the servers are each given one of their own.
export default defineConfig({
  test: {
    include: ["conformance/live/*.live.ts"],
    globalSetup: ["conformance/support/build.ts"],
    reporters: ["verbose"],
    disableConsoleIntercept: true,
    testTimeout: 1_300_000,
    hookTimeout: 3_600_000,
  },
});
