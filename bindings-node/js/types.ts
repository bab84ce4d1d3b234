import type { CommonLoadOptions } from "./core-types.js";
import type { SecretSource, SyncSecretSource } from "./secrets.js";
import type { JsonSchema } from "./json-schema.js";
import type { KubernetesSourceOptions, RemoteSourceOptions, VaultSourceOptions } from "./server-types.js";
import type { ConfigSource, SyncConfigSource } from "./sources.js";
import type { StandardSchema } from "./standard-schema.js";

/** Any configuration value. An integer beyond ±(2^53−1) is a `bigint`. */
export type ConfigValue = null | boolean | number | bigint | string | ConfigValue[] | { [key: string]: ConfigValue };

/** What a source provides. A root that is not a map is refused at load. */
export type ConfigTree = ConfigValue;

/** Another name for {@link ConfigValue}. */
export type JsonValue = ConfigValue;

/** Environment variables by name. Only own properties count; `undefined` means unset. */
export type EnvMap = Readonly<Record<string, string | undefined>>;

/** A path step into a map. */
export interface KeySegment {
  readonly kind: "key";
  /** The key, unescaped. */
  readonly value: string;
}

/** A path step into a list. */
export interface IndexSegment {
  readonly kind: "index";
  /** The position, or `"*"` for the whole list. */
  readonly value: number | "*";
}

/** One step of a path. */
export type PathSegment = KeySegment | IndexSegment;

/** A registered callback. It stays registered until `unsubscribe`, the end of its `using` block, or `close`. */
export interface Subscription extends Disposable {
  /** The path that it follows. */
  readonly path: string;
  /** Whether any source is watched. If none is, it still hears of reloads and of changes to the overlay. */
  readonly active: boolean;
  /** Why it is not active: `subscription_without_watch`. */
  readonly inactiveReason: string | undefined;
  /** Once this returns, no new call of the callback starts. It may be called again, and from the callback. */
  readonly unsubscribe: () => void;
}

/** Keeps `Config.override` in force, until `restore` or the end of its `using` block. */
export interface Override extends Disposable {
  /** Puts back what the overlay held before. Once it has succeeded, it does nothing. */
  readonly restore: () => void;
}

/** A schema from zod 3, zod 4 or zod/mini whose output is `T`. */
export interface Schema<T> {
  /** Validates, throwing on failure. */
  parse(input: unknown): T;
  /** Validates, returning the failure. */
  safeParse(input: unknown): unknown;
}

/** A schema of any library whose output is `T`. */
export type AnySchema<T> = Schema<T> | StandardSchema<T> | JsonSchema<T>;

/** Receives warnings. `console`, pino and winston loggers all fit. */
export interface Logger {
  /** Called once for each warning. */
  warn(message: string): unknown;
}

/** A layer, or what answers secret references. */
export type AnySource = ConfigSource | SyncConfigSource | SecretSource | SyncSecretSource;

/** Options of `Config.loadFrom`. */
export interface LoadFromOptions<Settings = unknown> extends CommonLoadOptions {
  /** The schema of the whole configuration. The load and every change must fit it, and `settings()` gives its output. */
  schema?: AnySchema<Settings> | undefined;
  /** `.env` files, which give the variables that the process lacks. A later one wins, and any may be missing. */
  envFile?: string | URL | readonly (string | URL)[] | undefined;
  /** Adds the variables with this prefix as a layer, above the files. */
  envPrefix?: string | undefined;
  /** Makes a key that the schema does not have an error, and not a warning. */
  strictKeys?: boolean | undefined;
  /** With `false`, no file's references are replaced. */
  interpolate?: boolean | undefined;
  /** Variables to use in place of `process.env`, for sources with no `env` of their own and for the `env` scheme. */
  env?: EnvMap | undefined;
  /** What answers `${secret:…}` references, beside the `env` scheme. */
  secretSources?: readonly (SecretSource | SyncSecretSource)[] | undefined;
  /** Receives warnings in place of `process.emitWarning`. */
  logger?: Logger | undefined;
}

/** Options of `YamlFileSource`, `JsonFileSource` and `TomlFileSource`. */
export interface FileSourceOptions extends EnvSourceOptions {
  /** Whether `${NAME}` in string values is substituted. Default: true. */
  interpolate?: boolean | undefined;
}

/** Options of `DirectorySource`. */
export interface DirectorySourceOptions extends FileSourceOptions {
  /** A variable that names the directory. */
  dirEnv?: string | undefined;
  /** If that is not set, the first of these that exists. Default: `["configs"]`. */
  dirs?: readonly (string | URL)[] | undefined;
}

/** Options of `EnvSource`. */
export interface EnvSourceOptions {
  /** Variables to use in place of `process.env`. */
  env?: EnvMap | undefined;
}

/** Options of `Config.load`. */
export interface LoadOptions<Settings = unknown> extends LoadFromOptions<Settings> {
  /** Environment layers to apply in place of `DAGSTACK_ENV`, comma-separated; `null` for none. */
  dagstackEnv?: string | null | undefined;
  /** Further layers above the files, as `loadFrom` takes them. */
  sources?: readonly AnySource[] | undefined;
}

/** Options of `snapshot`. */
export interface SnapshotOptions {
  /** Shows what secret sources gave. Values under secret-looking keys are masked even so. */
  includeSecrets?: boolean | undefined;
}

/** How to reach any server. */
export type ConnectionOptions = Pick<RemoteSourceOptions, "timeout" | "tls">;

/** For a server that cannot announce every change. */
export type PollOptions = Pick<VaultSourceOptions, "pollInterval">;

/** How to reach the Kubernetes API. In a pod, none of it is needed. */
export type KubernetesAccess = Pick<KubernetesSourceOptions, "apiServer" | "token" | "tokenFile">;
