// The core's rules, for use on values of your own.
import { checkArray, checkString, checkSyntax, variablesIn } from "./arguments.js";
import { ConfigError } from "./errors.js";
import { command, Host } from "./host.js";
import { addon } from "./native.js";
import { isSecretRef } from "./secrets.js";
import type { ConfigValue, EnvMap, PathSegment } from "./types.js";

/** What stands in for a secret in snapshots, explanations and errors. */
export const MASKED_PLACEHOLDER = addon.MASKED_PLACEHOLDER;

/** RFC 8785 JSON, except that integers keep all their digits. `path` prefixes error paths. */
export function canonicalize(value: unknown, path = ""): string {
  return command("canonical_json", value, checkString("path", path)) as string;
}

/** Substitutes `${NAME}` references in `text`. `path` is the path that errors carry. */
export function interpolate(text: string, env: EnvMap, path = ""): string {
  return new Host(variablesIn(env)).run("interpolate", checkSyntax("text", text, path), path) as string;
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
  return command("deep_merge", ...layers) as ConfigValue;
}

/** Tells whether values under a key of this name are masked. */
export function isSecretField(name: string): boolean {
  return command("is_secret_field", checkString("name", name).toWellFormed()) as boolean;
}

/** `value` as a snapshot would show it under the key `name`. */
export function maskValue(name: string, value: unknown): unknown {
  checkString("name", name);
  if (value === undefined) return undefined;
  if (isSecretRef(value)) return MASKED_PLACEHOLDER;
  try {
    return command("mask_value", name.toWellFormed(), value);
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
  return (command("parse_path", checkSyntax("path", path)) as (string | number | null)[]).map((step) =>
    typeof step === "string" ? { kind: "key", value: step } : { kind: "index", value: step ?? "*" },
  );
}

/** A copy of the value at `segments`, or `undefined` if there is none. */
export function getByPath(tree: ConfigValue, segments: readonly PathSegment[]): unknown {
  checkArray("segments", segments);
  // The core copies what it is given, so it gets only the part that the steps lead to.
  let part: unknown = tree;
  for (const { kind, value } of segments) {
    const isList = Array.isArray(part);
    if (kind === "index" && value === "*" && isList) continue;
    const fits = kind === "key" ? !isList && typeof part === "object" && part !== null : isList;
    if (!fits || !Object.prototype.propertyIsEnumerable.call(part, value)) return undefined;
    part = (part as Record<string | number, unknown>)[value];
  }
  return part === undefined ? undefined : command("navigate", part, "");
}

/** Tells whether a value, null included, is at `segments`. */
export function hasPath(tree: ConfigValue, segments: readonly PathSegment[]): boolean {
  return getByPath(tree, segments) !== undefined;
}
