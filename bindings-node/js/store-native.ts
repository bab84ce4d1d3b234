// The addon's calls for the store, and their answers in JavaScript's terms.
import { addon, core, type Backend, type Prepared, type Variables } from "./native.js";
import type { FieldError, StoreErrorCode } from "./store-types.js";

/** A failure of a store. Branch on `code`. It quotes no value. */
export class StoreError extends Error {
  /** The kind of failure. */
  readonly code: StoreErrorCode;
  /** Each field at fault. */
  readonly fields: readonly FieldError[];

  constructor(code: StoreErrorCode, message: string, fields: readonly FieldError[] = []) {
    super(message);
    this.code = code;
    this.fields = fields;
  }

  static {
    this.prototype.name = "StoreError";
  }
}

export interface NativeStore {
  readonly opaque: unique symbol;
}
export interface Listening {
  readonly opaque: unique symbol;
}
export interface Warnings {
  readonly opaque: unique symbol;
}

type Fields = Record<string, unknown>;
type Answered<T> = Promise<{ ok: T; error?: never } | { error: Pick<StoreError, "code" | "message" | "fields"> }>;

interface StoreAddon {
  storeOpen(options: string, backends: Backend[], variables: Variables): Answered<[NativeStore, string, Warnings]>;
  storeRegister(store: NativeStore, id: string, name: string, description: string, values: unknown[]): Answered<number>;
  storeGet(store: NativeStore, id: string, variables: Variables): Answered<unknown>;
  storeEntry(store: NativeStore, id: string): Answered<Fields>;
  storeSet(store: NativeStore, id: string, value: unknown, ifRevision: number | undefined): Answered<number>;
  storeList(store: NativeStore): Answered<Fields[]>;
  storeSchema(store: NativeStore, id: string): Answered<Fields>;
  storeDelete(store: NativeStore, id: string): Answered<number>;
  storeHistory(store: NativeStore, id: string, reveal: boolean): Answered<Fields[]>;
  storeRollback(store: NativeStore, id: string, revision: number, ifRevision: number | undefined): Answered<number>;
  storeClose(store: NativeStore): Promise<void>;
  storeSource(store: NativeStore, ids: string[], variables: Variables): Prepared;
  storeListen(store: NativeStore, id: string | undefined, kinds: string): Answered<Listening>;
  takeStoreEvent(listening: Listening, variables: Variables): Answered<Fields | null>;
  stopListening(listening: Listening): Promise<void>;
  wakeForEvents(listening: Listening, wake: () => void): void;
  wakeForWarnings(warnings: Warnings, wake: () => void): void;
  takeWarnings(warnings: Warnings): string[];
}

export const native = addon as unknown as StoreAddon;

export async function answerTo<T>(call: () => Answered<T>): Promise<T> {
  const answer = await core(call);
  if (answer.error) throw new StoreError(answer.error.code, answer.error.message, answer.error.fields);
  return answer.ok;
}

/** A record of the core's, with names in camel case, times as dates, and values that printing leaves out. */
export function recordOf(fields: Fields): unknown {
  const record = {};
  for (const [name, field] of Object.entries(fields)) {
    const key = name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
    const value = name === "at" || name === "updated_at" ? new Date(field as number) : field;
    Object.defineProperty(record, key, name.endsWith("value") ? { get: () => value } : { value, enumerable: true });
  }
  return record;
}
