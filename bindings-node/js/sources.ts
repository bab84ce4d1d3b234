import { checkBoolean, checkObject, checkString, filePath, lookupIn } from "./arguments.js";
import { addon, core, type Loader, type SourceSpec } from "./native.js";
import type { ConfigTree, EnvMap, FileSourceOptions } from "./types.js";

/** A layer of configuration. Implement it to load from anywhere. */
export interface ConfigSource {
  /** Names the source in errors and explanations. */
  readonly id: string;
  /** Whether `${NAME}` in the tree's string values is substituted. */
  readonly interpolate: boolean;
  /** Fetches the tree: plain objects, arrays, strings, numbers, bigints, booleans and null. */
  load(): Promise<ConfigTree>;
}

/** A source that needs no waiting for, so `Config.loadFromSync` takes it too. */
export interface SyncConfigSource extends Omit<ConfigSource, "load"> {
  /** Gives the tree. */
  load(): ConfigTree;
}

/** Options of {@link InMemorySource}. */
export interface InMemorySourceOptions {
  /** Names the source in errors and explanations. Default: `in-memory`. */
  id?: string | undefined;
  /** Whether `${NAME}` in string values is substituted. Default: false. */
  interpolate?: boolean | undefined;
}

/**
 * The method by which a built-in source adds itself to a load, keeping positions and needing no
 * promise. It returns false if `load` was replaced, which then has to be called.
 * @internal
 */
export const ADD_TO = Symbol("addTo");

/** Trees that a file source has already substituted. */
const substitutedTrees = new WeakSet();

function isSubstituted(tree: unknown): boolean {
  return substitutedTrees.has(tree as object);
}

/** @internal */
export function addTree(
  loader: Loader,
  source: ConfigSource | SyncConfigSource,
  tree: unknown,
  env: EnvMap | undefined,
): void {
  const done = source instanceof FileSource || isSubstituted(tree);
  loader.addTree(source.id, tree, source.interpolate && !done, lookupIn(env));
}

/** @internal */
export function specText(spec: SourceSpec): string {
  // JSON would carry a lone surrogate as an escape that Rust cannot hold.
  return JSON.stringify(spec, (key, value: unknown) => {
    if (typeof value === "string" && /\p{Surrogate}/u.test(value)) {
      throw new TypeError(`${key} must not hold a lone surrogate`);
    }
    return value;
  });
}

/** What {@link YamlFileSource} and {@link JsonFileSource} share. */
export abstract class FileSource implements ConfigSource {
  /** `yaml:<path>` or `json:<path>`. */
  readonly id: string;
  /** Whether this source substitutes `${NAME}` as it reads the file. */
  readonly interpolate: boolean;
  readonly #path: string;
  readonly #format: "yaml" | "json";
  readonly #env: EnvMap | undefined;
  readonly #fileId: string;

  protected constructor(format: "yaml" | "json", path: string | URL, options: FileSourceOptions) {
    checkObject("options", options);
    this.interpolate = checkBoolean("interpolate", options.interpolate ?? true);
    this.#path = filePath(path);
    this.#format = format;
    this.#env = options.env;
    this.id = this.#fileId = addon.sourceId(this.#spec());
  }

  /** Reads the file. The tree is already substituted, and no load substitutes it again. */
  // eslint-disable-next-line @typescript-eslint/require-await -- failures must be rejections
  async load(): Promise<ConfigTree> {
    const loader = new addon.Loader();
    const tree = core(() => {
      loader.add(this.#spec(), lookupIn(this.#env));
      return loader.finishTree();
    });
    if (this.interpolate) substitutedTrees.add(tree as object);
    return tree;
  }

  /** @internal */
  [ADD_TO](loader: Loader, env: EnvMap | undefined): boolean {
    if (this.load !== FileSource.prototype.load || this.id !== this.#fileId) return false;
    loader.add(this.#spec(), lookupIn(this.#env ?? env));
    return true;
  }

  #spec(): string {
    const { interpolate } = this;
    return specText({ kind: "file", path: this.#path, format: this.#format, interpolate });
  }
}

/** A YAML file, whatever its extension. */
export class YamlFileSource extends FileSource {
  constructor(path: string | URL, options: FileSourceOptions = {}) {
    super("yaml", path, options);
  }
}

/** A JSON file, whatever its extension. */
export class JsonFileSource extends FileSource {
  constructor(path: string | URL, options: FileSourceOptions = {}) {
    super("json", path, options);
  }
}

/** A tree given in code. Each load copies it. */
export class InMemorySource implements ConfigSource {
  /** Names the source in errors and explanations. */
  readonly id: string;
  /** Whether a load substitutes `${NAME}` in the tree's string values. */
  readonly interpolate: boolean;
  readonly #tree: ConfigTree;

  constructor(tree: ConfigTree, options: InMemorySourceOptions = {}) {
    checkObject("options", options);
    this.id = checkString("id", options.id ?? "in-memory");
    this.interpolate = checkBoolean("interpolate", options.interpolate ?? false);
    this.#tree = tree;
  }

  /** Gives a copy of the tree, as written. */
  // eslint-disable-next-line @typescript-eslint/require-await -- failures must be rejections
  async load(): Promise<ConfigTree> {
    const tree = core(() => addon.copyTree(this.#tree, this.id));
    if (isSubstituted(this.#tree)) substitutedTrees.add(tree as object);
    return tree;
  }

  /** @internal */
  [ADD_TO](loader: Loader, env: EnvMap | undefined): boolean {
    if (this.load !== InMemorySource.prototype.load) return false;
    addTree(loader, this, this.#tree, env);
    return true;
  }
}
