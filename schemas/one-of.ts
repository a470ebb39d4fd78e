import * as Type from "@sinclair/typebox";

/** A string from a closed list, as a plain `enum`: llama.cpp rejects unions in a tool's schema. */
export function oneOf<const T extends string>(
  values: readonly T[],
  description?: string,
): Type.TUnsafe<T> & { type: "string" } {
  return {
    ...Type.Unsafe<T>({ enum: values, ...(description && { description }) }),
    type: "string",
  };
}
