// What a store takes and gives.
import type { BuiltInSecretSource } from "./secret-sources.js";
import type { Tls } from "./server-types.js";
import type { ConfigValue, EnvMap, Logger } from "./types.js";

/** Why a store's call failed. The codes are the same in every language. */
export type StoreErrorCode =
  | "NOT_REGISTERED"
  | "NOT_FOUND"
  | "INVALID_ID"
  | "SCHEMA_INVALID"
  | "SCHEMA_UNAVAILABLE"
  | "EXPAND_FAILED"
  | "CONFLICT"
  | "ADAPTER_ERROR";

/** One field at fault. */
export interface FieldError {
  /** From the entry's value; empty for the value itself. */
  readonly path: string;
  readonly message: string;
}

/** Options of `Store.open`. */
export interface StoreOptions {
  /** A file whose `workers` seed the entries. */
  bootstrap?: string | URL | undefined;
  /** Variables that templates may read, besides those of this reader's own seeds. `APP_*` allows a prefix. */
  variables?: readonly string[] | undefined;
  /** Lets templates hold secret references. The `env` scheme reaches only the allowed variables. */
  secrets?: boolean | undefined;
  /** Lets templates hold secret references, and read anything that these sources can. */
  secretSources?: readonly BuiltInSecretSource[] | undefined;
  /** While this store is open, deletes an entry that long after its last subscriber left. */
  ttlSeconds?: number | undefined;
  /** For a server. */
  token?: string | undefined;
  /** For etcd. */
  username?: string | undefined;
  /** For etcd. */
  password?: string | undefined;
  tls?: Tls | undefined;
  /** How long a request may take, in milliseconds. */
  timeout?: number | undefined;
  /** The name for the history; by default the user's. */
  author?: string | undefined;
  /** Further keys to mask in the history. Each is a name or a dotted path, and `*` is any one key. */
  maskedKeys?: readonly string[] | undefined;
  /** In place of `process.env`. */
  env?: EnvMap | undefined;
  /** Takes the warnings, in place of `process.emitWarning`. */
  logger?: Logger | undefined;
}

/** Options of `Store.register`. */
export interface RegisterOptions {
  /** Replaces the stored value, at every registration. */
  initialValue?: unknown;
  /** The value, if there is none yet. */
  seed?: unknown;
  /** Anything else to keep with the entry. */
  metadata?: unknown;
}

/** An entry without its value. */
export interface StoreSummary {
  readonly id: string;
  readonly name: string;
  readonly description: string;
  readonly metadata: ConfigValue;
  /** Null for a file that was added by hand and has not been registered. */
  readonly schema: ConfigValue;
  /** Rises by one with each change. */
  readonly revision: number;
  readonly updatedAt: Date;
  readonly updatedBy: string;
}

/** An entry as it is stored. Its value is not enumerable, so that printing it shows none. */
export interface StoreEntry extends StoreSummary {
  readonly value: ConfigValue;
}

/** One change in an entry's history. Its value is not enumerable. */
export interface StoreRevision {
  readonly revision: number;
  readonly at: Date;
  readonly by: string;
  readonly action: "register" | "set" | "edit" | "rollback" | "delete" | "expire";
  /** With its templates; null after a removal. */
  readonly value: ConfigValue;
}

/** What happened to an entry. */
export type StoreEventKind = "registered" | "updated" | "deleted";

/** One change, as a subscriber hears of it. Its values are expanded, and are not enumerable. */
export interface StoreEvent {
  readonly kind: StoreEventKind;
  readonly id: string;
  readonly revision: number;
  readonly at: Date;
  readonly by: string;
  readonly oldValue: ConfigValue;
  readonly newValue: ConfigValue;
}

/** Options of `Store.subscribe`. */
export interface SubscribeOptions {
  /** One entry, which then counts this subscriber for its time to live. By default, all. */
  id?: string | undefined;
  /** By default, all. */
  events?: readonly StoreEventKind[] | undefined;
}

/** A registered callback. */
export interface StoreSubscription extends Disposable {
  /** No call of the callback starts after this. It may be called again. */
  unsubscribe(): void;
}
