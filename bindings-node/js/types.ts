import type { ConfigError } from "./errors.js";
import type { SecretSource, SyncSecretSource } from "./secrets.js";
import type { KubernetesSourceOptions, RemoteSourceOptions, VaultSourceOptions } from "./server-types.js";
import type { ConfigSource, SyncConfigSource } from "./sources.js";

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

/** Where a value came from. */
export interface Explanation {
  /** The value, masked. */
  value: ConfigValue;
  /** The source that set it. */
  sourceId: string;
  /** Its line, from 1, if the source is a file. */
  line: number | undefined;
  /** Its column, from 1, if the source is a file. */
  column: number | undefined;
  /** The environment variables it used. */
  variables: string[];
  /** The same for each lower layer that set it, nearest first. */
  overridden: Explanation[];
  /** There is no value, as for a key that `unset` hides. */
  absent: boolean;
  /** For a frozen key whose sources have changed, what a restart would load. */
  pending: Explanation | undefined;
}

/** The health of one source. */
export interface SourceStatus {
  /** The source's id. */
  sourceId: string;
  /** Whether its changes are being followed. */
  watched: boolean;
  /** Whether its latest content is in force. */
  healthy: boolean;
  /** When its content was last accepted. */
  acceptedAt: Date;
  /** Why it is not healthy. */
  lastError: ConfigError | undefined;
}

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

/** Receives warnings. `console`, pino and winston loggers all fit. */
export interface Logger {
  /** Called once for each warning. */
  warn(message: string): unknown;
}

/** A layer, or what answers secret references. */
export type AnySource = ConfigSource | SyncConfigSource | SecretSource | SyncSecretSource;

/** Options of `Config.loadFrom`. */
export interface LoadFromOptions {
  /** Variables to use in place of `process.env`, for sources with no `env` of their own and for the `env` scheme. */
  env?: EnvMap | undefined;
  /** What answers `${secret:…}` references, beside the `env` scheme. */
  secretSources?: readonly (SecretSource | SyncSecretSource)[] | undefined;
  /** Receives warnings in place of `process.emitWarning`. */
  logger?: Logger | undefined;
  /** Watches from the load, or never. By default, watching starts with the first subscription. */
  watch?: boolean | undefined;
  /** Lets a path that is missing match a key by its loose name: lower case, without `_ . / -`. */
  looseKeys?: boolean | undefined;
  /** Subtrees that are exempt from all loose matching. */
  exactKeys?: readonly string[] | undefined;
  /** Paths that keep their start-up values. */
  frozen?: readonly string[] | undefined;
  /** Further keys to mask. Each is a name or a dotted path, and `*` is any one key. */
  maskedKeys?: readonly string[] | undefined;
}

/** Options of `YamlFileSource` and `JsonFileSource`. */
export interface FileSourceOptions {
  /** Variables to use in place of `process.env`. */
  env?: EnvMap | undefined;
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
export interface LoadOptions extends LoadFromOptions {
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
