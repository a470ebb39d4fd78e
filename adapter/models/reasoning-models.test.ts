import { expect, test } from "vitest";
import { alwaysReasons } from "./reasoning-models.ts";

test.for([
  ...["claude-opus-5", "claude-sonnet-5", "claude-sonnet-5-6", "claude-haiku-5-5-20261101"],
  ...["claude-fable-5", "anthropic/claude-opus-6", "gpt-5", "gpt-6.2-sol", "o3-mini"],
])("%s always reasons", (model) => expect(alwaysReasons(model)).toBe(true));

test.for([
  ...["claude-opus-4-7", "claude-haiku-4-5-20251001", "claude-3-5-sonnet-20241022"],
  ...["claude-opus-20240229", "gpt-4.1", "gpt-35-turbo", "olmo3"],
])("%s does not", (model) => expect(alwaysReasons(model)).toBe(false));
