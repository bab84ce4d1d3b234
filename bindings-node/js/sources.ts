import { checkBoolean, checkOptions, checkString } from "./arguments.js";
import { command } from "./host.js";
import type { ConfigTree } from "./types.js";

/** A layer of configuration. Implement it to load from anywhere. */
export interface ConfigSource {
  /** Names the source in errors and explanations. */
  readonly id: string;
  /** Whether `${NAME}` in the tree's string values is substituted. */
  readonly interpolate: boolean;
  /** Fetches the tree: plain objects, arrays, strings, numbers, bigints, booleans, null and `SecretRef`s. */
  load(): Promise<ConfigTree>;
  /**
   * Called once, when watching starts. Call `changed` after each change; it calls `load`. If this gives a
   * function, or a promise of one, that is called to stop the watch.
   */
  watch?(changed: () => void): unknown;
  /** Called once, when the configuration closes. */
  close?(): unknown;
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
 * The method that gives an in-memory source's tree with no copy and no promise.
 * @internal
 */
export const TREE = Symbol("tree");

/** A tree given in code, which may hold `${secret:…}` references. Each load and reload copies it. */
export class InMemorySource implements ConfigSource {
  /** Names the source in errors and explanations. */
  readonly id: string;
  /** Whether a load substitutes `${NAME}` in the tree's string values. */
  readonly interpolate: boolean;
  readonly #tree: ConfigTree;

  constructor(tree: ConfigTree, options: InMemorySourceOptions = {}) {
    checkOptions("options", options, ["id", "interpolate"]);
    this.id = checkString("id", options.id ?? "in-memory");
    this.interpolate = checkBoolean("interpolate", options.interpolate ?? false);
    this.#tree = tree;
  }

  /** Gives a copy of the tree, with a `SecretRef` for each reference and no variable substituted. */
  // eslint-disable-next-line @typescript-eslint/require-await -- failures must be rejections
  async load(): Promise<ConfigTree> {
    return command("memory_tree", this.id, this.#tree) as ConfigTree;
  }

  /** @internal */
  [TREE](): unknown {
    return this.load === InMemorySource.prototype.load ? this.#tree : this.load();
  }
}
