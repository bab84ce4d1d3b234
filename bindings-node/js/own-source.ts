import { checkBoolean, isThenable } from "./arguments.js";
import { BuiltInSource } from "./built-in.js";
import { ConfigError } from "./errors.js";
import { failureMessage, textOf, type Warn } from "./log.js";
import { addon, errorOf, type Fetched, type Handle, type SourceTree } from "./native.js";
import { InMemorySource, TREE, substitutedTrees, type ConfigSource, type SyncConfigSource } from "./sources.js";

export type Source = ConfigSource | SyncConfigSource;

/** What a watch reports to. */
export interface Watcher {
  readonly engine: Handle;
  applyWatched(): void;
}

/** A source that JavaScript reads: a user's, or an in-memory one. */
export class OwnSource {
  /** Whether the core substitutes its trees. A subclass of a built-in source has done that itself. */
  readonly interpolate: boolean;
  readonly watchable: boolean;
  readonly #source: Source;
  readonly #index: number;
  /** Counts loads and the starts of reloads, either of which outdates a load under way. */
  #turns = 0;
  #isStale = false;
  #isCatchingUp = false;
  #isClosed = false;
  /** What the source's `watch` gave. */
  #watching: unknown;

  constructor(source: Source, index: number) {
    // A source written in JavaScript may leave it out.
    const { interpolate = false } = source as Partial<Source>;
    this.interpolate = checkBoolean("a source's interpolate", interpolate) && !(source instanceof BuiltInSource);
    this.watchable = typeof source.watch === "function";
    this.#source = source;
    this.#index = index;
  }

  /** The tree, or a promise of it. Any failure is a `ConfigError`. */
  load(): unknown {
    this.#turns++;
    const fail = (thrown: unknown): never => {
      throw this.#errorFor(thrown);
    };
    try {
      const tree = this.#source instanceof InMemorySource ? this.#source[TREE]() : this.#source.load();
      return isThenable(tree) ? Promise.resolve(tree).catch(fail) : tree;
    } catch (thrown) {
      return fail(thrown);
    }
  }

  /** Whether the secret references in its strings count, even if it does not interpolate. */
  isInMemory(tree: unknown): boolean {
    return this.#source instanceof InMemorySource && !substitutedTrees.has(tree as object);
  }

  wrap(tree: unknown): SourceTree {
    return [this.#source.id, tree, this.interpolate && substitutedTrees.has(tree as object)];
  }

  /** The engine dates a reload from its start, so a load that began earlier must not be offered after that. */
  beginReload(): void {
    this.#turns++;
  }

  /** Loads, and hands what comes of it to a reload. */
  async reloadInto(engine: Handle, fetched: Fetched): Promise<void> {
    if (!this.#isClosed) this.#offer(engine, fetched, await this.#attempt());
  }

  /** The source holds `watcher` weakly, so that a configuration that is dropped can be collected. */
  watch(watcher: WeakRef<Watcher>): void {
    const changed = (): void => {
      this.#isStale = true;
      if (!this.#isCatchingUp) void this.#catchUp(watcher.deref());
    };
    settle(
      async () => {
        this.#watching = this.#source.watch?.(changed);
        await this.#watching;
        // It may have changed between the load and now.
        changed();
      },
      (thrown) => {
        this.#report(watcher.deref(), { thrown });
      },
    );
  }

  close(warn: Warn): void {
    this.#isClosed = true;
    const failed = (thrown: unknown): void => {
      warn(failureMessage(`closing the source '${this.#source.id}'`, thrown));
    };
    const stop = (given: unknown): unknown => (typeof given === "function" ? (given as () => unknown)() : undefined);
    const watching = this.#watching;
    // A watch that failed to start has been reported already.
    settle(() => (isThenable(watching) ? watching.then(stop, () => undefined) : stop(watching)), failed);
    settle(() => this.#source.close?.(), failed);
  }

  /** Loads run one at a time, so that a slow one cannot undo a later one. */
  async #catchUp(watcher: Watcher | undefined): Promise<void> {
    this.#isCatchingUp = true;
    while (this.#isStale && !this.#isClosed) {
      this.#isStale = false;
      const ownTurn = this.#turns + 1;
      const outcome = await this.#attempt();
      // A reload that began meanwhile may have read something newer.
      if (ownTurn === this.#turns) this.#report(watcher, outcome);
      else this.#isStale = true;
    }
    this.#isCatchingUp = false;
  }

  async #attempt(): Promise<Outcome> {
    try {
      return { tree: await this.load() };
    } catch (thrown) {
      return { thrown };
    }
  }

  #report(watcher: Watcher | undefined, outcome: Outcome): void {
    if (watcher === undefined) return;
    this.#offer(watcher.engine, undefined, outcome);
    // The engine's own wake-up would be lost if nothing else kept the event loop alive.
    watcher.applyWatched();
  }

  #offer(engine: Handle, fetched: Fetched | undefined, outcome: Outcome): void {
    try {
      if ("thrown" in outcome) throw outcome.thrown;
      addon.offer(engine, fetched, this.#index, this.wrap(outcome.tree));
    } catch (thrown) {
      addon.offerFailure(engine, fetched, this.#index, this.#errorFor(thrown));
    }
  }

  /** What was thrown is not kept as a cause: it may hold a credential that the core would mask. */
  #errorFor(thrown: unknown): ConfigError {
    if (thrown instanceof ConfigError) return thrown;
    return errorOf(addon.sourceFailure(this.#source.id, textOf(thrown, "message")));
  }
}

type Outcome = { tree: unknown } | { thrown: unknown };

/** Makes a call now. What it throws, or its promise rejects with, goes to `failed` later. */
export function settle(call: () => unknown, failed: (thrown: unknown) => void): void {
  new Promise((resolve) => {
    resolve(call());
  }).catch(failed);
}
