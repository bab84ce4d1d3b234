// The addon's interface. Its other half is ../src.
import { ConfigError, type ConfigErrorInit } from "./errors.js";
import type { ConfigValue, Explanation } from "./types.js";

/** A reader or an engine held by the addon, valid while its {@link Owner} is alive. */
export type Handle = number;
export interface Owner {
  readonly handle: Handle;
}

export interface Variables {
  get(name: string): string | undefined;
  names(): string[];
}

export type ErrorFields = Omit<ConfigErrorInit, "cause"> & { cause?: ErrorFields | undefined };

/** A key, an index, or `null` for the whole list. */
export type Step = string | number | null;

export interface Issue {
  path: Step[];
  message: string;
}

/** The core's `SourceSpec`. */
export interface SourceSpec {
  kind: string;
  interpolate?: boolean;
  [field: string]: unknown;
}

/** `escape` is for a tree that is already substituted, when the core is going to substitute it. */
export type SourceTree = [id: string, tree: unknown, escape: boolean];

export interface Loader {
  add(spec: string, variables: Variables): void;
  addOffLoop(spec: string, variables: Variables): Promise<ErrorFields | null>;
  addTree(source: SourceTree, interpolate: boolean, watchable: boolean, variables: Variables): void;
  finish(): [engine: Owner, warnings: string[]];
  finishTree(): ConfigValue;
  discard(): void;
}

export type Notice =
  | [name: "warning", message: string]
  | [name: "deliver", subscription: number]
  | [name: "published" | "startWaiting" | "watchOwnSources", nothing: null];

/** An engine, and what it calls back while a call into it lasts. */
export interface Hooks {
  readonly handle: Handle;
  /** By source. */
  readonly environments: readonly Variables[];
  check(subscription: number, section: ConfigValue): Issue[];
  notify(...notice: Notice): void;
}

/** What a reload has read so far. */
export interface Fetched {
  readonly opaque: unique symbol;
}

/** What the overlay held before some edits. */
export interface Undo {
  readonly opaque: unique symbol;
}

export interface LeafFields {
  path: string;
  oldValue: ConfigValue | undefined;
  newValue: ConfigValue | undefined;
  maskedOld: ConfigValue | undefined;
  maskedNew: ConfigValue | undefined;
  sourceId: string;
  changeId: string;
  timestamp: number;
}

export type SectionPair = [before: ConfigValue, after: ConfigValue];

interface Health {
  sourceId: string;
  watched: boolean;
  healthy: boolean;
  acceptedAt: number;
  lastError: ErrorFields | undefined;
}

/** With `optional`, a missing value is `undefined` instead of an error. */
export type Getter<T> = (handle: Handle, path: string, optional: boolean) => T | undefined;

interface Addon {
  version(): string;
  Loader: new (options: string) => Loader;
  sourceId(spec: string): string;
  sourceFailure(id: string, message: string): ErrorFields;
  copyTree(source: SourceTree): ConfigValue;
  /** Frees everything whose owner was collected, and tells whether anything remains. */
  releaseCollected(): boolean;

  currentView(engine: Handle, previous: Handle | undefined): [Owner, version: number];
  start(hooks: Hooks): void;
  setWaker(engine: Handle, wake: () => void): void;
  applyWatched(hooks: Hooks): void;
  fetch(engine: Handle): Promise<Fetched>;
  reload(hooks: Hooks, fetched: Fetched): void;
  /** Without `fetched`, it is news from the source's watch. */
  offer(engine: Handle, fetched: Fetched | undefined, source: number, tree: SourceTree): void;
  offerFailure(engine: Handle, fetched: Fetched | undefined, source: number, error: ConfigError): void;
  set(hooks: Hooks, path: string, value: unknown): void;
  unset(hooks: Hooks, path: string): void;
  reset(hooks: Hooks, path: string): void;
  setAll(hooks: Hooks, entries: [path: string, value: unknown][]): Undo;
  restore(hooks: Hooks, undo: Undo): void;
  status(engine: Handle): Health[];
  close(engine: Handle): void;
  /** With a `shape`, to a section. Gives the reason if the subscription is not active. */
  subscribe(hooks: Hooks, id: number, path: string, shape: string | undefined): string | undefined;
  unsubscribe(engine: Handle, id: number): void;
  nextEvent(engine: Handle, id: number): LeafFields | SectionPair | undefined;
  scrub(engine: Handle, id: number, message: string): string;

  has: Getter<boolean>;
  get: Getter<ConfigValue>;
  getString: Getter<string>;
  getInt: Getter<number>;
  getNumber: Getter<number>;
  getBool: Getter<boolean>;
  getList: Getter<ConfigValue[]>;
  getDuration: Getter<number>;
  scope(handle: Handle, path: string): Owner;
  snapshot(handle: Handle): ConfigValue;
  sourceIds(handle: Handle): string[];
  explain(handle: Handle, path: string): Explanation;
  section(handle: Handle, path: string, shape: string): [ConfigValue, valid: boolean];
  sectionFailure(handle: Handle, path: string, shape: string, issues: Issue[]): never;

  canonicalize(value: unknown, path: string): string;
  interpolate(text: string, variables: Variables, path: string): string;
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

export function errorOf(fields: ErrorFields): ConfigError {
  return new ConfigError({ ...fields, cause: fields.cause && errorOf(fields.cause) });
}

/** Runs calls into the addon, which throws the core's errors as `{ configError: fields }`. */
export function core<T>(call: () => T): T {
  try {
    return call();
  } catch (thrown) {
    const fields = (thrown as { configError?: ErrorFields } | null | undefined)?.configError;
    throw fields ? errorOf(fields) : thrown;
  }
}
