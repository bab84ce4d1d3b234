import { checkObject, checkString, checkSyntax } from "./arguments.js";
import { FlagReason, type Evaluation, type FlagDefinition } from "./core-types.js";
import type { Live } from "./live.js";
import { addon, type Handle } from "./native.js";
import type { Subscription } from "./types.js";

const decide = addon.decider();

/** By the core's numbers. */
const REASONS = Object.values(FlagReason);

/** The flags at one version of the configuration. A request takes one, and no flag flips under it. */
export class FlagSnapshot {
  readonly #owner: Handle;
  readonly #handle: number;
  readonly #version: number;

  private constructor(section: Handle) {
    [this.#owner, this.#version] = addon.flagSnapshot(section.id);
    this.#handle = this.#owner.id;
  }

  /** @internal */
  static of(section: Handle): FlagSnapshot {
    return new FlagSnapshot(section);
  }

  /** The configuration's version. */
  get version(): number {
    return this.#version;
  }

  /** Whether the flag is on for this customer, or for none. An unknown flag is `missing`. */
  enabled(key: string, customerId?: string | null): boolean {
    return (this.#decide(key, customerId ?? "") & 1) === 1;
  }

  /** {@link FlagSnapshot.enabled}, with the reason and the version. */
  evaluate(key: string, customerId?: string | null): Evaluation {
    customerId ??= "";
    const decision = this.#decide(key, customerId);
    const reason = REASONS[decision >> 1] as FlagReason;
    return { key, customerId, value: (decision & 1) === 1, reason, version: this.#version };
  }

  /** Each flag's definition by its key, in the order written. */
  list(): Map<string, FlagDefinition> {
    return new Map(addon.listFlags(this.#handle));
  }

  /** @internal */
  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return `FlagSnapshot { version: ${String(this.#version)} }`;
  }

  #decide(key: string, customerId: string): number {
    return decide(this.#handle, checkString("key", key), checkString("customerId", customerId));
  }
}

/** The feature flags of one section, as they are at each call. It keeps its configuration watching. */
export class Flags {
  /** The section's path. */
  readonly path: string;
  readonly #live: Live;
  readonly #section: Handle;
  #snapshot: FlagSnapshot;
  /** The view that was current when the snapshot was taken. */
  #view: Handle;

  private constructor(live: Live, path: string) {
    this.path = path;
    this.#live = live;
    this.#section = live.send("flags", path) as Handle;
    this.#snapshot = FlagSnapshot.of(this.#section);
    this.#view = live.view.handle;
  }

  /** @internal */
  static of(live: Live, path: string): Flags {
    return new Flags(live, path);
  }

  /** The configuration's version. */
  get version(): number {
    return this.snapshot().version;
  }

  /** The flags as they are now, in constant time. */
  snapshot(): FlagSnapshot {
    // Changes are published on this thread, so the view says whether there has been one.
    const { handle } = this.#live.view;
    if (handle !== this.#view) {
      this.#snapshot = FlagSnapshot.of(this.#section);
      this.#view = handle;
    }
    return this.#snapshot;
  }

  /** Whether the flag is on for this customer, or for none. An unknown flag is `missing`. */
  enabled(key: string, customerId?: string | null): boolean {
    return this.snapshot().enabled(key, customerId);
  }

  /** {@link Flags.enabled}, with the reason and the version. */
  evaluate(key: string, customerId?: string | null): Evaluation {
    return this.snapshot().evaluate(key, customerId);
  }

  /** Each flag's definition by its key, in the order written. */
  list(): Map<string, FlagDefinition> {
    return this.snapshot().list();
  }

  /** Replaces a flag's whole definition, in this process. It cannot hide a source's kill. */
  set(key: string, definition: { readonly [Field in keyof FlagDefinition]?: FlagDefinition[Field] | undefined }): void {
    checkObject("definition", definition);
    this.#live.send("set_flag", this.#section, checkSyntax("key", key), definition);
  }

  /** Kills a flag in this process, or withdraws that kill. While a source kills it, reviving is `reload_rejected`. */
  kill(key: string, killed = true): void {
    this.#live.send("kill_flag", this.#section, checkSyntax("key", key), killed);
  }

  /**
   * For the provider, which is built apart and so has no other way to the addon.
   * @internal
   */
  resolveForProvider(kind: "boolean" | "string" | "float" | "object", key: string, targetingKey?: unknown): unknown {
    key = checkString("key", key).toWellFormed();
    if (kind !== "boolean") return this.#live.send("resolve_setting", this.#section, kind, key);
    const customerId = typeof targetingKey === "string" ? targetingKey.toWellFormed() : (targetingKey ?? null);
    return this.#live.run("resolve_flag", this.#section, key, customerId);
  }

  /**
   * Tells the provider, once for each change, the keys of the flags and the paths of the other values that it touched.
   * @internal
   */
  subscribeProvider(callback: (keys: string[]) => void): Subscription {
    return this.#live.subscribe("", { callback }, "on_flags_change", this.#section);
  }
}
