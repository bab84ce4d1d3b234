import { checkArray, checkFunction, checkPlainObject, checkSyntax } from "./arguments.js";
import type { ChangeEvent } from "./change-event.js";
import type { SourceStatus } from "./core-types.js";
import { Flags } from "./flags.js";
import type { Live } from "./live.js";
import { load, loadSync, startOf } from "./load.js";
import { Reader } from "./reader.js";
import { sectionListener, shapeOf } from "./section.js";
import { planFor } from "./shape.js";
import type { AnySchema, AnySource, ConfigValue, LoadFromOptions, LoadOptions, Override, Subscription } from "./types.js";

type Paths = string | URL | readonly (string | URL)[];

/**
 * A loaded configuration. It has every call of {@link Reader}, and reads the current version each time.
 *
 * A change that is refused throws `reload_rejected` with its `cause`, and leaves everything as it was.
 */
export class Config<Settings = unknown> extends Reader<Settings> implements Disposable {
  readonly #live: Live;

  private constructor(live: Live) {
    super(live);
    this.#live = live;
  }

  /**
   * Loads a file, then its `.local` and `.<DAGSTACK_ENV>` neighbours where they exist. Given a list,
   * loads exactly those files, lowest priority first. Files are read on the calling thread.
   * Every secret is resolved before the promise is.
   */
  static load<S>(path: Paths, options?: LoadOptions<S>): Promise<Config<S>>;
  /** Loads no file, but only what the options name: a schema's defaults, variables, arguments and sources. */
  static load<S>(options: Omit<LoadOptions<S>, "dagstackEnv">): Promise<Config<S>>;
  static async load(first: unknown, options?: LoadOptions): Promise<Config> {
    return new Config(await load(...startOf(first, options)));
  }

  /** {@link Config.load} without a promise. A secret that must be waited for is `secret_backend_unavailable`. */
  static loadSync<S>(path: Paths, options?: LoadOptions<S>): Config<S>;
  /** The same with no file. */
  static loadSync<S>(options: Omit<LoadOptions<S>, "dagstackEnv">): Config<S>;
  static loadSync(first: unknown, options?: LoadOptions): Config {
    return new Config(loadSync(...startOf(first, options)));
  }

  /** Loads exactly these files, lowest priority first. All of them must exist. */
  static async loadPaths<S>(
    paths: readonly (string | URL)[],
    options: Omit<LoadOptions<S>, "dagstackEnv"> = {},
  ): Promise<Config<S>> {
    checkArray("paths", paths);
    return Config.load(paths, options);
  }

  /** Loads exactly these sources, one after another, lowest priority first. Secret sources may be among them. */
  static async loadFrom<S>(sources: readonly AnySource[], options: LoadFromOptions<S> = {}): Promise<Config<S>> {
    return new Config(await load({ sources }, options));
  }

  /**
   * {@link Config.loadFrom} without a promise. It takes the local built-in sources, and any other whose
   * `load` returns the tree itself; one that returns a promise is `source_unavailable`.
   */
  static loadFromSync<S>(sources: readonly AnySource[], options: LoadFromOptions<S> = {}): Config<S> {
    return new Config(loadSync({ sources }, options));
  }

  /** Reads every source again, the built-in ones off the event loop, and applies what changed. */
  async reload(): Promise<void> {
    await this.#live.send("reload");
  }

  /** Fetches every secret again, and applies what changed. If one fails, all keep their values. */
  async refreshSecrets(): Promise<void> {
    await this.#live.send("refresh_secrets");
  }

  /**
   * The feature flags at `path`. From now on the sources are watched, and a change that would make a flag invalid
   * is rejected whole.
   */
  flags(path = "flags"): Flags {
    return Flags.of(this.#live, checkSyntax("path", path));
  }

  /** Overrides a key, above every source, until {@link Config.reset}. */
  set(path: string, value: ConfigValue): void {
    this.#live.send("set", checkSyntax("path", path), value);
  }

  /** Hides a key, whatever the sources say, until {@link Config.reset}. */
  unset(path: string): void {
    this.#live.send("unset", checkSyntax("path", path));
  }

  /** Withdraws each `set` and `unset` at or under `path`. */
  reset(path: string): void {
    this.#live.send("reset", checkSyntax("path", path));
  }

  /** Sets several paths in one change, until the result is restored or disposed. It is meant for tests. */
  override(values: Readonly<Record<string, ConfigValue>>): Override {
    checkPlainObject("values", values);
    const settings = Object.entries(values).flatMap(([path, value]) => [checkSyntax("path", path), value]);
    const undo = this.#live.send("override", ...settings);
    let restored = false;
    const restore = (): void => {
      if (!restored) this.#live.send("restore", undo);
      restored = true;
    };
    return { restore, [Symbol.dispose]: restore };
  }

  /**
   * Calls `callback` for each changed leaf at or under `path`. If it returns a promise, the next call
   * waits for that. A failure is logged.
   */
  onChange(path: string, callback: (event: ChangeEvent) => unknown): Subscription {
    checkFunction("callback", callback);
    return this.#live.subscribe(checkSyntax("path", path), { callback }, "on_change", path);
  }

  /**
   * Calls `callback` with the old and the new section when it changes. From now on, a change that would
   * make the section invalid is rejected whole. A section that is invalid now throws its error.
   */
  onSectionChange<T>(path: string, schema: AnySchema<T>, callback: (before: T, after: T) => unknown): Subscription {
    checkFunction("callback", callback);
    const plan = planFor(schema);
    const listener = sectionListener(plan, callback);
    return this.#live.subscribe(checkSyntax("path", path), listener, "on_section_change", path, shapeOf(plan));
  }

  /** The health and revision of each source, lowest priority first, and then of each secret source that is in use. */
  status(): SourceStatus[] {
    return this.#live.send("status") as SourceStatus[];
  }

  /** A short text that is equal in every process that runs the same configuration. It gives no secret away. */
  get fingerprint(): string {
    return this.#live.send("fingerprint") as string;
  }

  /** The health, age, revision and changes of each source, and the fingerprint, in Prometheus's text format. */
  metrics(): string {
    return this.#live.send("metrics") as string;
  }

  /** Stops watching, ends every subscription and closes the sources. Reads go on, with the last values. */
  close(): void {
    this.#live.close();
  }

  /** {@link Config.close}, for `using`. */
  [Symbol.dispose](): void {
    this.close();
  }
}
