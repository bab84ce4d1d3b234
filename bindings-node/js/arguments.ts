// Checks for callers that the compiler does not check. Messages name types, never values.
import { ConfigError } from "./errors.js";
import { command } from "./host.js";
import type { Variables } from "./native.js";
import type { EnvMap } from "./types.js";

export function wrongType(name: string, expected: string, value: unknown): TypeError {
  const found = value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
  return new TypeError(`${name} must be ${expected}, not ${found}`);
}

export function checkString(name: string, value: unknown): string {
  if (typeof value !== "string") throw wrongType(name, "a string", value);
  return value;
}

/** Text for the core to parse, such as a path. A lone surrogate makes it malformed, with an error at `path`. */
export function checkSyntax(name: string, value: unknown, path?: string): string {
  const text = checkString(name, value);
  if (text.isWellFormed()) return text;
  const details = `the ${name} holds a lone surrogate`;
  throw new ConfigError({ path: path ?? text.toWellFormed(), reason: "parse_error", details });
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

export function checkPlainObject(name: string, value: unknown): void {
  checkObject(name, value);
  if (Symbol.iterator in (value as object)) throw new TypeError(`${name} must be a plain object, not a collection`);
}

/** Refuses any property but `known`, so that a misspelt option is not silently left at its default. */
export function checkOptions(name: string, options: unknown, known: readonly string[]): void {
  checkObject(name, options);
  for (const key of Object.keys(options as object)) {
    if (known.includes(key)) continue;
    const near = command("likely_typo", key.toWellFormed(), known) as string | undefined;
    const advice = near === undefined ? `it takes ${known.join(", ")}` : `is it a misspelling of '${near}'?`;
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

export function checkPath(name: string, path: unknown): string {
  if (typeof path === "string") return path;
  if (!(path instanceof URL)) throw wrongType(name, "a string or a file URL", path);
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- kept off the start-up path
  return (require("node:url") as typeof import("node:url")).fileURLToPath(path);
}

/** The core asks for variables by name: a worker's `process.env` is not the process's. */
export function variablesIn(env: EnvMap = process.env): Variables {
  checkPlainObject("env", env);
  return {
    get(name) {
      const value = Object.hasOwn(env, name) ? env[name] : undefined;
      return value === undefined ? undefined : checkString(`env.${name}`, value);
    },
    // `Object.keys` would search all of `process.env` again for each name.
    names: () => Object.getOwnPropertyNames(env),
  };
}
