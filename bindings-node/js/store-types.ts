// The options of a store's calls.
import type { CommonStoreOptions, StoreEventKind } from "./core-types.js";
import type { BuiltInSecretSource } from "./secret-sources.js";
import type { EnvMap, Logger } from "./types.js";

/** Options of `Store.open`. */
export interface StoreOptions extends CommonStoreOptions {
  /** Lets templates hold secret references, and read anything that these sources can. */
  secretSources?: readonly BuiltInSecretSource[] | undefined;
  /** In place of `process.env`. */
  env?: EnvMap | undefined;
  /** Takes the warnings, in place of `process.emitWarning`. */
  logger?: Logger | undefined;
}

/** Options of `Store.startRollout`. It needs `percents` or `firstTo`. */
export interface RolloutOptions {
  /** Each stage's share of the instances, from 1 to 100 and rising. */
  percents?: readonly number[] | undefined;
  /** Starts with a stage of the instances that have this label, written as `key=value`. */
  firstTo?: string | undefined;
  /** How long each stage must run without a fault, in milliseconds; a minute by default. */
  bake?: number | undefined;
  /** Fails with `CONFLICT` unless the entry is still at this revision. */
  ifRevision?: number | undefined;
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
