import { checkBoolean, checkObject, checkString } from "./arguments.js";
import type { Live } from "./live.js";
import { addon, core, translated, type FlagSection, type Handle, type Owner } from "./native.js";
import type { ConfigValue } from "./types.js";

/** The rule that decided an evaluation, in the order that they are tried. */
export const FlagReason = Object.freeze({
  /** The flag is killed. */
  KILL_SWITCH: "kill_switch",
  /** The customer is in `deny`. */
  DENY_LIST: "deny_list",
  /** The customer is in `allow`. */
  ALLOW_LIST: "allow_list",
  /** There is no customer id. */
  DEFAULT_ANONYMOUS: "default_anonymous",
  /** The percentage is 0. */
  DEFAULT: "default",
  /** The customer's bucket, against the percentage. */
  PERCENTAGE: "percentage",
} as const);

/** One of the values of {@link FlagReason}. */
export type FlagReason = (typeof FlagReason)[keyof typeof FlagReason];

/** The answer for one flag and one customer. */
export interface Evaluation {
  /** The flag's key. */
  key: string;
  /** Empty if there was none. */
  customerId: string;
  /** Whether the flag is on. */
  value: boolean;
  /** The rule that decided. */
  reason: FlagReason;
  /** The version of the configuration that answered. */
  version: number;
}

/** Everything that a flag says. */
export interface FlagDefinition {
  /** The value with no customer id, or at a percentage of 0. */
  default: boolean;
  /** From 0 to 100, with two decimals at most. */
  percentage: number;
  /** Customers for whom it is on. */
  allow: readonly string[];
  /** Customers for whom it is off, even if they are allowed. */
  deny: readonly string[];
  /** Off for everyone. */
  killed: boolean;
  /** For people. */
  description: string;
}

const decide = addon.decider();

/** By the core's numbers. */
let reasons: [name: FlagReason, openFeature: string][] | undefined;

/** The flags at one version of the configuration. A request takes one, and no flag flips under it. */
export class FlagSnapshot {
  readonly #owner: Owner;
  readonly #handle: Handle;
  readonly #version: number;

  private constructor(section: FlagSection) {
    [this.#owner, this.#version] = addon.flagSnapshot(section);
    this.#handle = this.#owner.handle;
  }

  /** @internal */
  static of(section: FlagSection): FlagSnapshot {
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
    const [reason] = (reasons ??= addon.flagReasons())[decision >> 1] as [FlagReason, string];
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
    try {
      return decide(this.#handle, checkString("key", key), checkString("customerId", customerId));
    } catch (thrown) {
      throw translated(thrown);
    }
  }
}

/** The feature flags of one section, as they are at each call. It keeps its configuration watching. */
export class Flags {
  /** The section's path. */
  readonly path: string;
  readonly #live: Live;
  readonly #section: FlagSection;
  #snapshot: FlagSnapshot;
  /** The view that was current when the snapshot was taken. */
  #view: Handle;

  private constructor(live: Live, path: string) {
    this.path = path;
    this.#live = live;
    this.#section = core(() => addon.flags(live.hooks, path));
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
    core(() => {
      addon.setFlag(this.#live.hooks, this.#section, checkString("key", key), definition as ConfigValue);
    });
  }

  /** Kills a flag in this process, or withdraws that kill. While a source kills it, reviving is `reload_rejected`. */
  kill(key: string, killed = true): void {
    core(() => {
      addon.killFlag(this.#live.hooks, this.#section, checkString("key", key), checkBoolean("killed", killed));
    });
  }

  /**
   * For the provider: the key of the flag that `path` is in, or else `path`.
   * @internal
   */
  changedKey(path: string): string {
    return addon.changedKey(this.path, path);
  }

  /**
   * For the provider, which is built apart and so has no other way to the addon.
   * @internal
   */
  openFeatureReason(reason: FlagReason): string | undefined {
    return (reasons ??= addon.flagReasons()).find(([name]) => name === reason)?.[1];
  }
}
