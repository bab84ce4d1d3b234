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

/** Options of `Config.loadFrom`. */
export interface LoadFromOptions {
  /** Variables to use in place of `process.env`, for sources with no `env` of their own. */
  env?: EnvMap | undefined;
  /** Receives warnings in place of `process.emitWarning`. */
  logger?: Logger | undefined;
}

/** Options of `YamlFileSource` and `JsonFileSource`. */
export interface FileSourceOptions {
  /** Variables to use in place of `process.env`. */
  env?: EnvMap | undefined;
  /** Whether `${NAME}` in string values is substituted. Default: true. */
  interpolate?: boolean | undefined;
}

/** Options of `Config.load`. */
export interface LoadOptions extends LoadFromOptions, FileSourceOptions {
  /** Environment layers to apply in place of `DAGSTACK_ENV`, comma-separated; `null` for none. */
  dagstackEnv?: string | null | undefined;
}

/** Options of `snapshot`. */
export interface SnapshotOptions {
  /** Values under secret-looking keys are masked whether or not this is set. */
  includeSecrets?: boolean | undefined;
}
