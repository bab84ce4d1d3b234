import type { ConfigValue } from "./types.js";

/** A deep copy of a value that came from the core, and so is a finite tree. */
export function copy<T extends ConfigValue>(value: T): T {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copy) as T;
  // Spreading makes `__proto__` an own key, so the assignment below cannot reach the setter.
  const result: Record<string, ConfigValue> = { ...(value as Record<string, ConfigValue>) };
  for (const key of Object.keys(result)) {
    const child = result[key];
    if (typeof child === "object") result[key] = copy(child);
  }
  return result as T;
}

const NODE_BYTES = 32;

/** Roughly the bytes that `value` occupies. Counting stops once it passes `limit`. */
export function weigh(value: ConfigValue, limit: number): number {
  if (typeof value === "string") return NODE_BYTES + value.length;
  let bytes = NODE_BYTES;
  if (typeof value !== "object" || value === null) return bytes;
  for (const child of Array.isArray(value) ? value : Object.values(value)) {
    bytes += weigh(child, limit - bytes);
    if (bytes > limit) break;
  }
  return bytes;
}
