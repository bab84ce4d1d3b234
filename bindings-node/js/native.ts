// The addon's interface. Its other half is ../src.
import { ConfigError, type ConfigErrorInit } from "./errors.js";
import type { FlagDefinition, FlagReason } from "./flags.js";
import type { ConfigValue, Explanation } from "./types.js";

/** A reader, a flag snapshot or an engine held by the addon, valid while its {@link Owner} is alive. */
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

/** A tree, and the secret references that belong in it. */
export type Unresolved = [
  tree: ConfigValue,
  references: { at: (string | number)[]; scheme: string; path: string; default?: string; originSource: string }[],
];

/** A built-in secret source. */
export interface Backend {
  readonly opaque: unique symbol;
}

/** A source that holds a handle. */
export interface Prepared {
  readonly opaque: unique symbol;
}

/** Secrets to fetch, and the answers as they come. */
export interface Wanted {
  readonly opaque: unique symbol;
}

/** One section's flags, through every change. */
export interface FlagSection {
  readonly opaque: unique symbol;
}

export interface SecretFields {
  value: string;
  version: string | undefined;
  /** Milliseconds since 1970. */
  expiresAt: number | undefined;
}

export type Answer = { secret: SecretFields; error?: never } | { error: ErrorFields };

/** Where a call takes `vault`, and it is given, `spec` describes a layer of it. */
export interface Loader {
  add(spec: string, variables: Variables): void;
  addOffLoop(spec: string, prepared: Prepared | undefined, variables: Variables): Promise<ErrorFields | null>;
  addTree(source: SourceTree, inMemory: boolean, interpolate: boolean, watchable: boolean, variables: Variables): void;
  addSecretSource(backend: Backend): void;
  addOwnSecretSource(scheme: string, id: string): void;
  /** It must give `null` before `finish` is called. */
  wantedSecrets(variables: Variables, answered: Wanted | null): Wanted | null;
  finish(): [engine: Owner, warnings: string[]];
  finishUnresolved(): Unresolved;
  discard(): void;
}

export type Notice =
  | [name: "warning", message: string]
  | [name: "deliver", subscription: number]
  | [name: "published" | "startWaiting" | "watchOwnSources" | "resolveSecrets", nothing: null];

/** An engine, and what it calls back while a call into it lasts. */
export interface Hooks {
  readonly handle: Handle;
  /** By source. */
  readonly environments: readonly Variables[];
  readonly secretVariables: Variables;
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

/** Gives twice the reason's place in `flagReasons`, plus one if the flag is on. */
export type Decide = (snapshot: Handle, key: string, customerId: string) => number;

interface Addon {
  version(): string;
  Loader: new (options: string) => Loader;
  sourceId(spec: string, prepared: Prepared | undefined): string;
  sourceFailure(id: string, message: string): ErrorFields;
  /** Frees everything whose owner was collected, and tells whether anything remains. */
  releaseCollected(): boolean;

  currentView(engine: Handle, previous: Handle | undefined): [Owner, version: number];
  start(hooks: Hooks): void;
  setWaker(engine: Handle, wake: () => void): void;
  applyWatched(hooks: Hooks): void;
  canRunScript(): boolean;
  /** The promise gives the warnings to log. */
  writeCaches(engine: Handle): Promise<string[]> | null;
  fetch(engine: Handle): Promise<Fetched>;
  /** Applies the reload, unless it gives secrets to fetch first. */
  tryReload(hooks: Hooks, fetched: Fetched, answered: Wanted | null): Wanted | null;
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

  secretBackend(spec: string): [Backend, scheme: string, id: string];
  vaultLayer(backend: Backend, path: string, at: string): Prepared;
  scrubValues(message: string, values: unknown[]): string;
  resolveSecret(backend: Backend, path: string): Promise<Answer>;
  resolveVariable(id: string, path: string, variables: Variables): SecretFields;
  secretSourceFailure(message: string): ErrorFields;
  ownRequests(wanted: Wanted): [scheme: string, path: string][];
  answer(wanted: Wanted, answers: Answer[]): void;
  waitsFor(wanted: Wanted): string | null;
  fetchBuiltIn(wanted: Wanted): Promise<void>;
  secretsInUse(hooks: Hooks): Wanted;
  applySecrets(hooks: Hooks, wanted: Wanted): void;
  takeWanted(engine: Handle): Wanted | null;
  offerSecrets(engine: Handle, wanted: Wanted): void;

  flags(hooks: Hooks, path: string): FlagSection;
  flagSnapshot(section: FlagSection): [Owner, version: number];
  decider(): Decide;
  changedKey(section: string, path: string): string;
  flagReasons(): [name: FlagReason, openFeature: string][];
  listFlags(snapshot: Handle): [key: string, FlagDefinition][];
  setFlag(hooks: Hooks, section: FlagSection, key: string, definition: ConfigValue): void;
  killFlag(hooks: Hooks, section: FlagSection, key: string, killed: boolean): void;

  has: Getter<boolean>;
  get: Getter<ConfigValue>;
  getString: Getter<string>;
  getInt: Getter<number>;
  getNumber: Getter<number>;
  getBool: Getter<boolean>;
  getList: Getter<ConfigValue[]>;
  getDuration: Getter<number>;
  scope(handle: Handle, path: string): Owner;
  snapshot(handle: Handle, includeSecrets: boolean): ConfigValue;
  sourceIds(handle: Handle): string[];
  explain(handle: Handle, path: string): Explanation;
  section(handle: Handle, path: string, shape: string): [ConfigValue, valid: boolean];
  sectionFailure(handle: Handle, path: string, shape: string, issues: Issue[]): never;

  canonicalize(value: unknown, path: string): string;
  interpolate(text: string, variables: Variables, path: string): string;
  /** The result is under the key `merged`. */
  deepMerge(layers: readonly unknown[]): Unresolved;
  maskedPlaceholder(): string;
  likelyTypo(wanted: string, names: readonly string[]): string | null;
  isSecretField(name: string): boolean;
  maskValue(name: string, value: unknown): ConfigValue;
  parsePath(path: string): Step[];
  navigate(tree: unknown, steps: Step[]): ConfigValue | undefined;
}

function openAddon(): Addon {
  // A released package holds one for each platform.
  const file = `./dagstack_config.${process.platform}-${process.arch}.node`;
  try {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- addons load no other way
    return require(file) as Addon;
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

/** The addon throws the core's errors as `{ configError: fields }`. */
export function translated(thrown: unknown): unknown {
  const fields = (thrown as { configError?: ErrorFields } | null | undefined)?.configError;
  return fields ? errorOf(fields) : thrown;
}

/** Runs calls into the addon. */
export function core<T>(call: () => T): T {
  try {
    const answer = call();
    // The addon cannot throw in a worker that is being terminated, and newer V8 forgets the termination when it tries.
    if (answer === undefined && !addon.canRunScript()) throw new Error("the worker is being terminated");
    return answer;
  } catch (thrown) {
    throw translated(thrown);
  }
}
