import { checkBoolean, checkFunction, checkObject, checkPlainObject, checkString, checkSyntax } from "./arguments.js";
import { attributeOf, attributesNamed, type Attributes } from "./attributes.js";
import { copy } from "./copy.js";
import { FlagReason, type FlagDefinition } from "./core-types.js";
import type { Live } from "./live.js";
import { addon, type FlagPlan, type Handle } from "./native.js";
import type { ConfigValue, Subscription } from "./types.js";

const decide = addon.decider();

/** By the core's numbers. */
const REASONS = Object.values(FlagReason);

// The parts of a packed decision, which ../src/flags.rs describes.
const IS_ON = 1;
const IS_NOT_BOOLEAN = 2;
const reasonOf = (decision: number): FlagReason => REASONS[(decision >> 2) & 15] as FlagReason;
const ruleOf = (decision: number): number => ((decision >> 6) & 0x3fff) - 1;
const variantOf = (decision: number): number => Math.floor(decision / 0x100000) - 1;
const UNKNOWN_FLAG = REASONS.indexOf(FlagReason.UNKNOWN_FLAG) << 2;
const NO_PLAN: FlagPlan = [[], [], []];

/** The answer for one flag and one customer. `T` is the type of the flag's values, which is not checked. */
export interface Evaluation<T = boolean> {
  /** The flag's key. */
  key: string;
  /** Empty if there was none. */
  customerId: string;
  /** The variant's value, or else the caller's default. */
  value: T;
  /** The name of the variant. A flag that declares none has `on` and `off`. */
  variant: string | undefined;
  /** What decided. */
  reason: FlagReason;
  /** The place in `rules` of the rule that matched, from 0. */
  rule: number | undefined;
  /** The version of the configuration that answered. */
  version: number;
}

type Hook = (evaluation: Evaluation<unknown>) => void;

/** Keeps a default of `"a"` from making the result's type `"a"`. */
type Widened<T> = T extends string ? string : T extends number ? number : T extends boolean ? boolean : T;

/** The flags at one version of the configuration. A request takes one, and no flag flips under it. */
export class FlagSnapshot {
  readonly #owner: Handle;
  readonly #handle: number;
  readonly #version: number;
  readonly #hook: Hook | undefined;
  /** Of the flags that have been asked for. */
  readonly #plans = new Map<string, FlagPlan>();

  private constructor(section: Handle, hook: Hook | undefined) {
    [this.#owner, this.#version] = addon.flagSnapshot(section.id);
    this.#handle = this.#owner.id;
    this.#hook = hook;
  }

  /** @internal */
  static of(section: Handle, hook: Hook | undefined): FlagSnapshot {
    return new FlagSnapshot(section, hook);
  }

  /** The configuration's version. */
  get version(): number {
    return this.#version;
  }

  /** Whether the flag is on for this customer, or for none. Without `defaultValue`, an unknown flag is `missing`. */
  enabled(key: string, customerId?: string | null, attributes?: Attributes | null, defaultValue?: boolean): boolean {
    if (attributes === undefined && defaultValue === undefined && this.#hook === undefined) {
      const decision = decide(this.#handle, checkString("key", key), checkString("customerId", customerId ?? ""));
      if ((decision & IS_NOT_BOOLEAN) === 0) return (decision & IS_ON) !== 0;
    }
    const plan = this.#plan(key);
    if (plan === NO_PLAN ? defaultValue === undefined : typeof plan[2][0] !== "boolean") {
      addon.requireBooleanFlag(this.#handle, key);
    }
    return this.value(key, customerId, attributes, checkBoolean("defaultValue", defaultValue ?? false));
  }

  /** The flag's value for this customer. Without `defaultValue`, an unknown flag is `missing`. */
  value<T = ConfigValue>(
    key: string,
    customerId?: string | null,
    attributes?: Attributes | null,
    defaultValue?: T,
  ): Widened<T> {
    if (this.#hook !== undefined) return this.evaluate(key, customerId, attributes, defaultValue).value;
    const plan = this.#plan(key);
    return valueOf(
      plan,
      this.#decide(plan, key, customerId ?? "", attributes, defaultValue),
      defaultValue,
    ) as Widened<T>;
  }

  /** {@link FlagSnapshot.value}, with the variant, the reason, the rule that matched and the version. */
  evaluate<T = boolean>(
    key: string,
    customerId?: string | null,
    attributes?: Attributes | null,
    defaultValue?: T,
  ): Evaluation<Widened<T>> {
    customerId ??= "";
    const plan = this.#plan(key);
    const decision = this.#decide(plan, key, customerId, attributes, defaultValue);
    const value = valueOf(plan, decision, defaultValue) as Widened<T>;
    const name = plan[1][variantOf(decision)];
    const rule = ruleOf(decision);
    const evaluation = {
      key,
      customerId,
      value,
      variant: name === "" ? undefined : name,
      reason: reasonOf(decision),
      rule: rule < 0 ? undefined : rule,
      version: this.#version,
    };
    this.#hook?.(evaluation);
    return evaluation;
  }

  /** Each flag's definition by its key, in the order written. */
  list(): Map<string, FlagDefinition> {
    return new Map(addon.listFlags(this.#handle));
  }

  /** @internal */
  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return `FlagSnapshot { version: ${String(this.#version)} }`;
  }

  /**
   * The snapshot's handle and the attributes that the flag reads, for a command.
   * @internal
   */
  forCommand(key: string, attributes: Attributes): [Handle, unknown] {
    return [this.#owner, attributesNamed(attributes, this.#plan(key)[0])];
  }

  #plan(key: string): FlagPlan {
    const known = this.#plans.get(key);
    if (known !== undefined) return known;
    const plan = addon.flagPlan(this.#handle, checkString("key", key));
    if (plan !== null) this.#plans.set(key, plan);
    return plan ?? NO_PLAN;
  }

  #decide(
    plan: FlagPlan,
    key: string,
    id: string,
    attributes: Attributes | null | undefined,
    defaultValue: unknown,
  ): number {
    checkString("customerId", id);
    if (attributes === undefined || attributes === null) attributes = undefined;
    else checkPlainObject("attributes", attributes);
    if (plan === NO_PLAN && defaultValue !== undefined) return UNKNOWN_FLAG;
    const names = plan[0];
    if (attributes === undefined || names.length === 0) return decide(this.#handle, key, id);
    if (names.length === 1) return decide(this.#handle, key, id, attributeOf(attributes, names[0] as string));
    return decide(this.#handle, key, id, ...names.map((name) => attributeOf(attributes, name)));
  }
}

/** A map or a list is copied, since the caller may change it. */
function valueOf(plan: FlagPlan, decision: number, defaultValue: unknown): unknown {
  const variant = variantOf(decision);
  if (variant < 0) return defaultValue;
  const value = plan[2][variant];
  return typeof value === "object" ? copy(value) : value;
}

/** The feature flags of one section, as they are at each call. It keeps its configuration watching. */
export class Flags {
  /** The section's path. */
  readonly path: string;
  readonly #live: Live;
  readonly #section: Handle;
  readonly #hook: Hook | undefined;
  #snapshot: FlagSnapshot;
  /** The view that was current when the snapshot was taken. */
  #view: Handle;

  private constructor(live: Live, path: string, section: Handle, hook?: Hook) {
    this.path = path;
    this.#live = live;
    this.#section = section;
    this.#hook = hook;
    this.#snapshot = FlagSnapshot.of(section, hook);
    this.#view = live.view.handle;
  }

  /** @internal */
  static of(live: Live, path: string): Flags {
    return new Flags(live, path, live.send("flags", path) as Handle);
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
      this.#snapshot = FlagSnapshot.of(this.#section, this.#hook);
      this.#view = handle;
    }
    return this.#snapshot;
  }

  /** Whether the flag is on for this customer, or for none. Without `defaultValue`, an unknown flag is `missing`. */
  enabled(key: string, customerId?: string | null, attributes?: Attributes | null, defaultValue?: boolean): boolean {
    return this.snapshot().enabled(key, customerId, attributes, defaultValue);
  }

  /** The flag's value for this customer. Without `defaultValue`, an unknown flag is `missing`. */
  value<T = ConfigValue>(
    key: string,
    customerId?: string | null,
    attributes?: Attributes | null,
    defaultValue?: T,
  ): Widened<T> {
    return this.snapshot().value(key, customerId, attributes, defaultValue);
  }

  /** {@link Flags.value}, with the variant, the reason, the rule that matched and the version. */
  evaluate<T = boolean>(
    key: string,
    customerId?: string | null,
    attributes?: Attributes | null,
    defaultValue?: T,
  ): Evaluation<Widened<T>> {
    return this.snapshot().evaluate(key, customerId, attributes, defaultValue);
  }

  /** The same flags, with a hook that is given each evaluation through them or their snapshots. */
  withHook(hook: (evaluation: Evaluation<unknown>) => void): Flags {
    checkFunction("hook", hook);
    return new Flags(this.#live, this.path, this.#section, (evaluation) => {
      this.#hook?.(evaluation);
      hook(evaluation);
    });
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
  resolveForProvider(kind: string, key: string, context: { targetingKey?: unknown }): unknown {
    key = checkString("key", key).toWellFormed();
    const { targetingKey = null } = context;
    const customerId = typeof targetingKey === "string" ? targetingKey.toWellFormed() : targetingKey;
    const [snapshot, attributes] = this.snapshot().forCommand(key, context);
    return this.#live.send("resolve_flag", snapshot, kind, key, customerId, attributes);
  }

  /**
   * Tells the provider of each change, with the keys of the flags and the paths of the other values that it touched,
   * and of each source that fails or recovers.
   * @internal
   */
  subscribeProvider(callback: (event: string, keys?: string[], message?: string) => void): Subscription {
    return this.#live.subscribe("", { callback }, "on_flags_change", this.#section);
  }
}
