import type { ConfigValue } from "./types.js";

/** @internal */
export interface ChangeFields
  extends Pick<ChangeEvent, "path" | "sourceId" | "changeId" | "timestamp" | "oldValue" | "newValue"> {
  maskedOld: ConfigValue | undefined;
  maskedNew: ConfigValue | undefined;
}

/** One leaf that a change set, altered or removed. A list is one leaf. Its printed forms mask secrets. */
export class ChangeEvent {
  /** The leaf's full path. */
  readonly path: string;
  /** The source that gives the new value, or that dropped or hid the old one. */
  readonly sourceId: string;
  /** The same for every event of one change: the version that it made, as text. */
  readonly changeId: string;
  /** When the change was accepted. */
  readonly timestamp: Date;
  /** Private, so that no logger that walks properties finds a secret. */
  readonly #fields: ChangeFields;

  private constructor(fields: ChangeFields) {
    this.path = fields.path;
    this.sourceId = fields.sourceId;
    this.changeId = fields.changeId;
    this.timestamp = fields.timestamp;
    this.#fields = fields;
  }

  /** @internal */
  static of(fields: ChangeFields): ChangeEvent {
    return new ChangeEvent(fields);
  }

  /** `undefined` if the leaf is new. */
  get oldValue(): ConfigValue | undefined {
    return this.#fields.oldValue;
  }

  /** `undefined` if the leaf is gone. */
  get newValue(): ConfigValue | undefined {
    return this.#fields.newValue;
  }

  /** Whether the leaf is new. */
  get added(): boolean {
    return this.oldValue === undefined;
  }

  /** Whether the leaf is gone. */
  get removed(): boolean {
    return this.newValue === undefined;
  }

  /** The fields, with secrets masked. JSON has no `bigint`, so one is given as its digits. */
  toJSON(): Record<string, unknown> {
    const digits = (_: string, value: unknown): unknown => (typeof value === "bigint" ? String(value) : value);
    return JSON.parse(JSON.stringify(this.#masked(), digits)) as Record<string, unknown>;
  }

  /** The fields, with secrets masked. */
  toString(): string {
    return `ChangeEvent ${JSON.stringify(this)}`;
  }

  /** @internal */
  [Symbol.for("nodejs.util.inspect.custom")](
    depth: number | null,
    options: object,
    inspect: (value: unknown, options: object) => string,
  ): string {
    return `ChangeEvent ${inspect(this.#masked(), { ...options, depth })}`;
  }

  #masked(): object {
    const { path, sourceId, changeId, timestamp } = this;
    return { path, oldValue: this.#fields.maskedOld, newValue: this.#fields.maskedNew, sourceId, changeId, timestamp };
  }
}
