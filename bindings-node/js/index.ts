/// <reference lib="esnext.disposable" preserve="true" />
import { addon } from "./native.js";
import "./records.js";

export { DirectorySource, EnvSource, JsonFileSource, TomlFileSource, YamlFileSource } from "./built-in.js";
export type { StoreSource, VaultLayer } from "./built-in.js";
export { ChangeEvent } from "./change-event.js";
export { Config } from "./config.js";
export { ConfigErrorReason, FlagReason } from "./core-types.js";
export type * from "./core-types.js";
export { ConfigError, isConfigError, StoreError, type ConfigErrorInit } from "./errors.js";
export { FlagSnapshot, Flags, type Evaluation } from "./flags.js";
export * from "./helpers.js";
export { exportSchema, JsonSchema } from "./json-schema.js";
export { Reader } from "./reader.js";
export * from "./remote.js";
export { checkRollback, type RollbackOptions, type Violation } from "./rollback.js";
export { EnvSecretSource, FileSecretSource, VaultSource } from "./secret-sources.js";
export type { EnvLookup, EnvSecretSourceOptions, VaultLayerOptions } from "./secret-sources.js";
export { isSecretRef, makeSecretRef, type SecretRef, type SecretRefInit } from "./secrets.js";
export type { AsyncSecretSource, ResolveContext, SecretSource, SecretValue, SyncSecretSource } from "./secrets.js";
export type * from "./server-types.js";
export { InMemorySource } from "./sources.js";
export type { ConfigSource, InMemorySourceOptions, SyncConfigSource } from "./sources.js";
export type { StandardSchema } from "./standard-schema.js";
export type * from "./store-types.js";
export { Store } from "./store.js";
export type * from "./types.js";
export { byteSize, duration, secret } from "./zod.js";

/** The version of this package. */
export const VERSION = addon.VERSION;
