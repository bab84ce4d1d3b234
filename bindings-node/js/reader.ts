import { checkOptions, checkSyntax } from "./arguments.js";
import { copy } from "./copy.js";
import type { Explanation } from "./core-types.js";
import { command } from "./host.js";
import { addon, type Getter } from "./native.js";
import { readSection } from "./section.js";
import { makeSettings } from "./settings.js";
import type { AnySchema, ConfigTree, ConfigValue, SnapshotOptions } from "./types.js";
import { View } from "./view.js";

/**
 * Where a reader finds its view. Each call reads `view` once, so it sees one state throughout.
 * @internal
 */
export interface ViewHolder {
  readonly view: View;
}

/** A section of whatever view its parent has now. */
class ScopeHolder implements ViewHolder {
  readonly #parent: ViewHolder;
  readonly #path: string;
  #whole: View;
  #section: View;

  constructor(parent: ViewHolder, path: string) {
    this.#parent = parent;
    this.#path = path;
    this.#whole = parent.view;
    this.#section = this.#whole.scope(path);
  }

  get view(): View {
    const whole = this.#parent.view;
    if (whole !== this.#whole) {
      this.#section = whole.scope(this.#path);
      this.#whole = whole;
    }
    return this.#section;
  }
}

/**
 * Reads values by path, such as `database.host` or `servers[0].port`.
 *
 * Failures are `ConfigError`s. A default is used only when the path is missing, never for null or
 * a wrong type; `undefined` counts as no default. Maps and lists are the caller's own copies.
 * `Settings` is the output of the load's schema.
 */
export class Reader<Settings = unknown> {
  readonly #holder: ViewHolder;

  /** Readers come from `Config.load`, `view` and `scope`. */
  protected constructor(internal: unknown) {
    const holder = internal as ViewHolder | undefined;
    if (!(holder?.view instanceof View)) {
      throw new TypeError("use Config.load or Config.loadFrom instead of the constructor");
    }
    this.#holder = holder;
  }

  /** Starts at 1, and rises by one with each accepted change. A view's never does. */
  get version(): number {
    return this.#holder.view.version;
  }

  /** A reader that stays at the current version. Take one for each request, so that it sees one configuration. */
  view(): Reader<Settings> {
    const { view } = this.#holder;
    return (view.reader ??= new Reader({ view })) as Reader<Settings>;
  }

  /**
   * The whole configuration, as the load's schema gives it. It is made once for each version and shared by every
   * caller, so do not change it. A scope has none, and nor has a load without a schema.
   */
  settings(): Settings {
    const { view } = this.#holder;
    return (view.settings ??= makeSettings(view)).value as Settings;
  }

  /** Tells whether a value, null included, is at `path`. A malformed path gives false. */
  has(path: string): boolean {
    const { view } = this.#holder;
    return view.presence.get(path) ?? view.fetch(view.presence, addon.has, path, false) === true;
  }

  /** The value as it is, unconverted. An integer beyond ±(2^53−1) is a `bigint`. */
  get(path: string, defaultValue?: unknown): unknown {
    const { view } = this.#holder;
    const known = view.values.get(path);
    if (known !== undefined) return copy(known);
    const value = view.fetch(view.values, addon.get, path, defaultValue !== undefined);
    return value === undefined ? defaultValue : value;
  }

  /** A string. Numbers and booleans are not converted. */
  getString(path: string, defaultValue?: string): string {
    const { view } = this.#holder;
    return view.strings.get(path) ?? ask(view, view.strings, addon.getString, path, defaultValue);
  }

  /** An integer within ±(2^53−1), or a string that spells one. */
  getInt(path: string, defaultValue?: number): number {
    const { view } = this.#holder;
    return view.ints.get(path) ?? ask(view, view.ints, addon.getInt, path, defaultValue);
  }

  /** A number, or a string that spells a finite one. */
  getNumber(path: string, defaultValue?: number): number {
    const { view } = this.#holder;
    return view.numbers.get(path) ?? ask(view, view.numbers, addon.getNumber, path, defaultValue);
  }

  /** A boolean, or one of the strings true, false, yes, no, 1 and 0 in any case. */
  getBool(path: string, defaultValue?: boolean): boolean {
    const { view } = this.#holder;
    return view.bools.get(path) ?? ask(view, view.bools, addon.getBool, path, defaultValue);
  }

  /** A duration such as `250ms` or `1h30m`, in milliseconds. The default is in milliseconds too. */
  getDuration(path: string, defaultValue?: number): number {
    const { view } = this.#holder;
    const memo = view.durations;
    return memo.get(path) ?? ask(view, memo, addon.getDuration, path, defaultValue);
  }

  /** A number of bytes: an integer, or a string with a unit, such as `10MiB` or `1.5GB`. */
  getBytes(path: string, defaultValue?: number): number {
    const { view } = this.#holder;
    return view.sizes.get(path) ?? ask(view, view.sizes, addon.getBytes, path, defaultValue);
  }

  /** A list. A string is never split. */
  getList(path: string, defaultValue?: unknown[]): unknown[] {
    const { view } = this.#holder;
    const known = view.lists.get(path);
    if (known !== undefined) return copy(known);
    return view.fetch(view.lists, addon.getList, path, defaultValue !== undefined) ?? (defaultValue as unknown[]);
  }

  /**
   * The value at `path`, validated by a zod schema or a Standard Schema. Strings are first converted to the
   * numbers and booleans that the schema asks for, at any depth. The error lists every failing field.
   */
  getSection<T>(path: string, schema: AnySchema<T>): T {
    return readSection(this.#holder.view, path, schema);
  }

  /** A reader that sees only what is under `path`, and follows changes if this one does. Errors keep the full path. */
  scope(path: string): Reader {
    return new Reader(new ScopeHolder(this.#holder, path));
  }

  /** Where the value at `path` came from, and what it overrode. Secrets are masked. */
  explain(path: string): Explanation {
    return command("explain", this.#holder.view.handle, checkSyntax("path", path)) as Explanation;
  }

  /** A copy of everything this reader sees, with secrets masked. */
  snapshot(options: SnapshotOptions = {}): ConfigTree {
    checkOptions("options", options, ["includeSecrets"]);
    return command("snapshot", this.#holder.view.handle, options.includeSecrets ?? false) as ConfigTree;
  }

  /** The ids of the sources that were loaded, lowest priority first. */
  sourceIds(): readonly string[] {
    return command("source_ids", this.#holder.view.handle) as string[];
  }

  /** @internal */
  [Symbol.for("nodejs.util.inspect.custom")](
    depth: number | null,
    options: object,
    inspect: (value: unknown, options: object) => string,
  ): string {
    // No values: one that came from a variable may be a secret under any key.
    const shown = { version: this.version, sourceIds: this.sourceIds() };
    return `${this.constructor.name} ${inspect(shown, { ...options, depth })}`;
  }
}

function ask<T extends ConfigValue>(
  view: View,
  memo: Map<string, T>,
  getter: Getter<T>,
  path: string,
  defaultValue: T | undefined,
): T {
  return view.fetch(memo, getter, path, defaultValue !== undefined) ?? (defaultValue as T);
}
