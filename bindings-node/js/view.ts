import { checkString, checkSyntax } from "./arguments.js";
import { copy, weigh } from "./copy.js";
import { command } from "./host.js";
import { unlessTerminated, type Getter, type Handle } from "./native.js";
import type { Reader } from "./reader.js";
import { releaseAfterNextCollection } from "./release.js";
import type { Plan } from "./shape.js";
import type { ConfigValue } from "./types.js";

const MEMO_BYTES = 4 << 20;
const LARGEST_ANSWER_BYTES = MEMO_BYTES / 8;
const ENTRY_BYTES = 32;
const VIEW_BYTES = 2048;

/** A section as the core converted it for one schema. */
export interface SectionInput {
  readonly value: ConfigValue;
  readonly plan: Plan;
}

/**
 * One immutable state of a configuration, or of a scope of it, with a bounded memo of the core's
 * answers by path. The memo holds containers too: they must be copied before a caller sees them.
 */
export class View {
  /** What `view()` gives for this state, once asked. */
  reader: Reader | undefined;
  /** What `settings()` gives, once asked. */
  settings: { readonly value: unknown } | undefined;
  readonly presence = new Map<string, boolean>();
  readonly values = new Map<string, ConfigValue>();
  readonly strings = new Map<string, string>();
  readonly ints = new Map<string, number>();
  readonly numbers = new Map<string, number>();
  readonly bools = new Map<string, boolean>();
  readonly lists = new Map<string, ConfigValue[]>();
  readonly durations = new Map<string, number>();
  readonly sizes = new Map<string, number>();
  sections = new WeakMap<object, Map<string, SectionInput>>();
  readonly #missing = new Set<string>();
  readonly #scopes = new Map<string, View>();
  #bytes = 0;

  constructor(
    readonly handle: Handle,
    readonly version: number,
    /** For the load's schema. */
    readonly plan?: Plan,
  ) {
    releaseAfterNextCollection();
  }

  /** Asks the core for what `memo` lacks. The caller owns the answer. */
  fetch<T extends ConfigValue>(
    memo: Map<string, T>,
    getter: Getter<T>,
    path: string,
    optional: boolean,
  ): T | undefined {
    if (optional && this.#missing.has(path)) return undefined;
    checkString("path", path);
    const value = unlessTerminated(getter(this.handle.id, path, optional));
    if (this.#admit(path, value ?? null)) {
      if (value === undefined) this.#missing.add(path);
      else memo.set(path, copy(value));
    }
    return value;
  }

  scope(path: string): View {
    let scope = this.#scopes.get(path);
    if (scope === undefined) {
      scope = new View(command("scope", this.handle, checkSyntax("path", path)) as Handle, this.version, this.plan);
      if (this.#reserve(path.length + VIEW_BYTES)) this.#scopes.set(path, scope);
    }
    return scope;
  }

  rememberSection(schema: object, path: string, input: SectionInput): void {
    if (!this.#admit(path, input.value)) return;
    const inputs = this.sections.get(schema) ?? new Map<string, SectionInput>();
    this.sections.set(schema, inputs.set(path, input));
  }

  #admit(path: string, value: ConfigValue): boolean {
    return this.#reserve(ENTRY_BYTES + path.length + weigh(value, LARGEST_ANSWER_BYTES));
  }

  /** Makes room for an answer, unless it is too large to keep. A full memo starts again. */
  #reserve(bytes: number): boolean {
    if (bytes > LARGEST_ANSWER_BYTES) return false;
    if (this.#bytes + bytes > MEMO_BYTES) this.#forget();
    this.#bytes += bytes;
    return true;
  }

  #forget(): void {
    const scalars = [this.presence, this.strings, this.ints, this.numbers, this.bools];
    const others = [this.durations, this.sizes, this.values, this.lists, this.#missing, this.#scopes];
    for (const memo of [...scalars, ...others]) memo.clear();
    this.sections = new WeakMap();
    this.#bytes = 0;
  }
}
