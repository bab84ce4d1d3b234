// Checks for callers that the compiler does not check. Messages name types, never values.
import { addon, type Variables } from "./native.js";
import type { EnvMap } from "./types.js";

export function wrongType(name: string, expected: string, value: unknown): TypeError {
  const found = value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
  return new TypeError(`${name} must be ${expected}, not ${found}`);
}

export function checkString(name: string, value: unknown): string {
  if (typeof value !== "string") throw wrongType(name, "a string", value);
  return value;
}

export function checkBoolean(name: string, value: unknown): boolean {
  if (typeof value !== "boolean") throw wrongType(name, "a boolean", value);
  return value;
}

export function checkObject(name: string, value: unknown): void {
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    throw wrongType(name, "an object", value);
  }
}

/** Refuses any property but `known`, so that a misspelt option is not silently left at its default. */
export function checkOptions(name: string, options: unknown, known: readonly string[]): void {
  checkObject(name, options);
  for (const key of Object.keys(options as object)) {
    if (known.includes(key)) continue;
    const near = addon.likelyTypo(key, known);
    const advice = near === null ? `it takes ${known.join(", ")}` : `is it a misspelling of '${near}'?`;
    throw new TypeError(`${name} has no '${key}'; ${advice}`);
  }
}

export function checkArray(name: string, value: unknown): void {
  if (!Array.isArray(value)) throw wrongType(name, "an array", value);
}

export function checkFunction(name: string, value: unknown): void {
  if (typeof value !== "function") throw wrongType(name, "a function", value);
}

/** Checks each item of an array with `check`. */
export function listOf<T>(name: string, value: unknown, check: (item: unknown) => T): T[] {
  checkArray(name, value);
  return Array.from(value as unknown[], check);
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as { then?: unknown } | null | undefined)?.then === "function";
}

/** JSON for the core. It would carry a lone surrogate as an escape that Rust cannot hold. */
export function toJson(data: object): string {
  return JSON.stringify(data, (_, value: unknown) => {
    if (typeof value === "string" && !value.isWellFormed()) {
      throw new TypeError("a path, name or option must not hold a lone surrogate");
    }
    return value;
  });
}

export function filePath(path: unknown): string {
  if (typeof path === "string") return path;
  if (!(path instanceof URL)) throw wrongType("path", "a string or a file URL", path);
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- kept off the start-up path
  return (require("node:url") as typeof import("node:url")).fileURLToPath(path);
}

/** The core asks for variables by name: a worker's `process.env` is not the process's. */
export function variablesIn(env: EnvMap = process.env): Variables {
  checkObject("env", env);
  if (Symbol.iterator in env) throw new TypeError("env must be a plain object, not a collection");
  return {
    get(name) {
      const value = Object.hasOwn(env, name) ? env[name] : undefined;
      return value === undefined ? undefined : checkString(`env.${name}`, value);
    },
    names: () => Object.keys(env),
  };
}
