// The addon's interface. Its other half is ../src.
import { ConfigError, type ConfigErrorInit } from "./errors.js";
import type { ConfigValue, Explanation } from "./types.js";

/** A reader held by the addon, valid while the owner it was created for is alive. */
export type Handle = number;
export type Lookup = (name: string) => string | undefined;
/** A key, an index, or `null` for the whole list. */
export type Step = string | number | null;

export interface Issue {
  path: Step[];
  message: string;
}

export type SourceSpec =
  | { kind: "file"; path: string; format: "yaml" | "json" | null; interpolate: boolean }
  | { kind: "layered"; path: string; dagstack_env: string | null; interpolate: boolean };

export interface Loader {
  add(spec: string, lookup: Lookup): void;
  addTree(id: string, tree: unknown, interpolate: boolean, lookup: Lookup): void;
  finish(owner: object): [Handle, warnings: string[]];
  finishTree(): ConfigValue;
  discard(): void;
}

/** With `optional`, a missing value is `undefined` instead of an error. */
export type Getter<T> = (handle: Handle, path: string, optional: boolean) => T | undefined;

interface Addon {
  version(): string;
  Loader: new () => Loader;
  sourceId(spec: string): string;
  sourceFailure(id: string, message: string): never;
  copyTree(tree: unknown, sourceId: string): ConfigValue;
  /** Frees the readers whose owners were collected, and tells whether any others remain. */
  releaseCollected(): boolean;

  has: Getter<boolean>;
  get: Getter<ConfigValue>;
  getString: Getter<string>;
  getInt: Getter<number>;
  getNumber: Getter<number>;
  getBool: Getter<boolean>;
  getList: Getter<ConfigValue[]>;
  getDuration: Getter<number>;
  scope(handle: Handle, path: string, owner: object): Handle;
  snapshot(handle: Handle): ConfigValue;
  sourceIds(handle: Handle): string[];
  explain(handle: Handle, path: string): Explanation;
  section(handle: Handle, path: string, shape: string): [ConfigValue, valid: boolean];
  sectionFailure(handle: Handle, path: string, shape: string, issues: Issue[]): never;

  canonicalize(value: unknown, path: string): string;
  interpolate(text: string, lookup: Lookup, path: string): string;
  deepMerge(layers: readonly unknown[]): ConfigValue;
  maskedPlaceholder(): string;
  isSecretField(name: string): boolean;
  maskValue(name: string, value: unknown): ConfigValue;
  parsePath(path: string): Step[];
  navigate(tree: unknown, steps: Step[]): ConfigValue | undefined;
}

function openAddon(): Addon {
  try {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- addons load no other way
    return require("./dagstack_config.node") as Addon;
  } catch (cause) {
    throw new Error(
      `@dagstack/config cannot load its addon on ${process.platform}-${process.arch}: ` +
        "install a package built on this platform, or install from git with Rust present",
      { cause },
    );
  }
}

export const addon = openAddon();

/** Runs calls into the addon, which throws the core's errors as `{ configError: fields }`. */
export function core<T>(call: () => T): T {
  try {
    return call();
  } catch (thrown) {
    const fields = (thrown as { configError?: ConfigErrorInit } | null | undefined)?.configError;
    throw fields ? new ConfigError(fields) : thrown;
  }
}
