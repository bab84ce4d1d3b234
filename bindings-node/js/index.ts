/// <reference lib="esnext.disposable" preserve="true" />
import { addon } from "./native.js";

export { DirectorySource, EnvSource, JsonFileSource, YamlFileSource } from "./built-in.js";
export { ChangeEvent } from "./change-event.js";
export { Config } from "./config.js";
export { ConfigError, ConfigErrorReason, isConfigError, type ConfigErrorInit } from "./errors.js";
export * from "./helpers.js";
export { Reader } from "./reader.js";
export { InMemorySource } from "./sources.js";
export type { ConfigSource, InMemorySourceOptions, SyncConfigSource } from "./sources.js";
export type * from "./types.js";
export { duration } from "./zod.js";

/** The version of this package. */
export const VERSION = addon.version();
