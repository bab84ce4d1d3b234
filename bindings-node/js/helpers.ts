// The core's rules, for use on values of your own.
import { checkArray, checkString, variablesIn } from "./arguments.js";
import { ConfigError } from "./errors.js";
import { addon, core } from "./native.js";
import { isSecretRef, withReferences } from "./secrets.js";
import type { ConfigValue, EnvMap, PathSegment } from "./types.js";

/** What stands in for a secret in snapshots, explanations and errors. */
export const MASKED_PLACEHOLDER = addon.maskedPlaceholder() as "[MASKED]";

/** RFC 8785 JSON, except that integers keep all their digits. `path` prefixes error paths. */
export function canonicalize(value: unknown, path = ""): string {
  return core(() => addon.canonicalize(value, checkString("path", path)));
}

/** Substitutes `${NAME}` references in `text`. `path` is the path that errors carry. */
export function interpolate(text: string, env: EnvMap, path = ""): string {
  checkString("text", text);
  return core(() => addon.interpolate(text, variablesIn(env), checkString("path", path)));
}

/** A new value with `override` laid over `base`: maps merge, and anything else replaces. */
export function deepMerge(base: ConfigValue, override: ConfigValue): ConfigValue {
  return deepMergeAll([base, override]);
}

/** {@link deepMerge} over any number of layers, lowest priority first. None gives `{}`. */
export function deepMergeAll(layers: readonly ConfigValue[]): ConfigValue {
  checkArray("layers", layers);
  // The core knows a reference only inside a map or a list.
  const top = layers.at(-1);
  if (isSecretRef(top)) return top;
  return (withReferences(core(() => addon.deepMerge([{}, ...layers]))) as { merged: ConfigValue }).merged;
}

/** Tells whether values under a key of this name are masked. */
export function isSecretField(name: string): boolean {
  return addon.isSecretField(checkString("name", name));
}

/** `value` as a snapshot would show it under the key `name`. */
export function maskValue(name: string, value: unknown): unknown {
  checkString("name", name);
  if (value === undefined) return undefined;
  if (isSecretRef(value)) return MASKED_PLACEHOLDER;
  try {
    return core(() => addon.maskValue(name, value));
  } catch (error) {
    // The core cannot look inside something like a Date, so the name alone decides.
    if (!(error instanceof ConfigError)) throw error;
    if (isSecretField(name)) return MASKED_PLACEHOLDER;
    if (error.path === "" && typeof value !== "string") return value;
    throw error;
  }
}

/** Splits a path into its steps. A malformed one is `parse_error`. */
export function parsePath(path: string): PathSegment[] {
  return core(() => addon.parsePath(checkString("path", path))).map((step) =>
    typeof step === "string" ? { kind: "key", value: step } : { kind: "index", value: step ?? "*" },
  );
}

/** A copy of the value at `segments`, or `undefined` if there is none. */
export function getByPath(tree: ConfigValue, segments: readonly PathSegment[]): unknown {
  checkArray("segments", segments);
  const steps = segments.map(({ kind, value }) => (kind === "index" && value === "*" ? null : value));
  // The core copies what it is given, so it gets only the part that plain steps lead to.
  let [part, taken]: [unknown, number] = [tree, 0];
  for (const step of steps) {
    const isPlain =
      typeof step === "string" ? Object.getPrototypeOf(part ?? 0) === Object.prototype : Array.isArray(part);
    if (step === null || !isPlain) break;
    const isThere = Object.prototype.propertyIsEnumerable.call(part, step);
    part = isThere ? (part as Record<string | number, unknown>)[step] : undefined;
    if (part === undefined) return undefined;
    taken++;
  }
  return core(() => addon.navigate(part, steps.slice(taken)));
}

/** Tells whether a value, null included, is at `segments`. */
export function hasPath(tree: ConfigValue, segments: readonly PathSegment[]): boolean {
  return getByPath(tree, segments) !== undefined;
}
