import { BuiltInSource } from "./built-in.js";
import { failureMessage, isThenable, promised } from "./host.js";
import { InMemorySource, TREE, type ConfigSource, type SyncConfigSource } from "./sources.js";

export type Source = ConfigSource | SyncConfigSource;

/** A source that JavaScript reads: a user's, or an in-memory one. */
export class OwnSource {
  readonly source: Source;
  readonly #warn: (message: string) => void;
  /** What the source's `watch` gave. */
  #watching: unknown;

  constructor(source: Source, warn: (message: string) => void) {
    this.source = source;
    this.#warn = warn;
  }

  /** What the core must know of it. A subclass of a built-in source has substituted its own tree. */
  describe(): object {
    const { source } = this;
    return {
      kind: "own",
      id: this.source.id,
      interpolate: source instanceof BuiltInSource ? false : source.interpolate,
      watchable: typeof source.watch === "function",
      in_memory: source instanceof InMemorySource,
    };
  }

  /** The tree, or a promise of it. */
  load(): unknown {
    return this.source instanceof InMemorySource ? this.source[TREE]() : this.source.load();
  }

  async watch(changed: () => void): Promise<null> {
    this.#watching = this.source.watch?.(changed);
    await this.#watching;
    return null;
  }

  unwatch(): void {
    const stop = (given: unknown): unknown => (typeof given === "function" ? (given as () => unknown)() : undefined);
    const watching = this.#watching;
    this.#watching = undefined;
    // A watch that failed to start has been reported already.
    this.#end(() => (isThenable(watching) ? watching.then(stop, () => undefined) : stop(watching)));
  }

  close(): void {
    this.#end(() => this.source.close?.());
  }

  /** Nothing waits for a source to close, so its failure is logged here. */
  #end(call: () => unknown): void {
    promised(call).catch((thrown: unknown) => {
      this.#warn(failureMessage(`closing the source '${this.source.id}'`, thrown));
    });
  }
}
