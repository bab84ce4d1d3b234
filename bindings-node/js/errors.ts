/** Why an operation failed. The values are the same in every language. */
export const ConfigErrorReason = Object.freeze({
  /** Nothing is at the path. */
  MISSING: "missing",
  /** The value is not of the type asked for. */
  TYPE_MISMATCH: "type_mismatch",
  /** A referenced environment variable is unset. */
  ENV_UNRESOLVED: "env_unresolved",
  /** A section does not fit its schema, or an option is not valid. */
  VALIDATION_FAILED: "validation_failed",
  /** A file, reference or path is malformed, or exceeds a limit. */
  PARSE_ERROR: "parse_error",
  /** A source cannot be read. */
  SOURCE_UNAVAILABLE: "source_unavailable",
  /** A change was refused, and the configuration stays as it was. */
  RELOAD_REJECTED: "reload_rejected",
  /** A secret reference has no value. */
  SECRET_UNRESOLVED: "secret_unresolved",
  /** A secret backend cannot be reached. */
  SECRET_BACKEND_UNAVAILABLE: "secret_backend_unavailable",
  /** A secret backend refused access. */
  SECRET_PERMISSION_DENIED: "secret_permission_denied",
} as const);

/** One of the values of {@link ConfigErrorReason}. */
export type ConfigErrorReason = (typeof ConfigErrorReason)[keyof typeof ConfigErrorReason];

/** The fields of a {@link ConfigError}. */
export interface ConfigErrorInit {
  path: string;
  reason: ConfigErrorReason;
  details: string;
  sourceId?: string | undefined;
  line?: number | undefined;
  column?: number | undefined;
  cause?: ConfigError | undefined;
}

/** Any failure to load or read configuration. Branch on `reason`. */
export class ConfigError extends Error {
  /** The full path of the value at fault; empty when a whole source is. */
  readonly path: string;
  /** The kind of failure. */
  readonly reason: ConfigErrorReason;
  /** What was expected, and where the value came from. */
  readonly details: string;
  /** The source at fault, when one is. */
  readonly sourceId: string | undefined;
  /** The line in that source, from 1, when known. */
  readonly line: number | undefined;
  /** The column in that line, from 1, when known. */
  readonly column: number | undefined;
  /** For `reload_rejected`, the error that stopped the change. */
  declare readonly cause?: ConfigError;

  constructor({ path, reason, details, sourceId, line, column, cause }: ConfigErrorInit) {
    super(`${reason}${path ? ` at '${path}'` : ""}: ${details}${sourceId ? ` [${sourceId}]` : ""}`, cause && { cause });
    this.path = path;
    this.reason = reason;
    this.details = details;
    this.sourceId = sourceId;
    this.line = line;
    this.column = column;
  }

  static {
    // On the prototype, so that the stack's first line has the name too.
    this.prototype.name = "ConfigError";
  }
}

/** Tells whether `value` is a {@link ConfigError}. */
export function isConfigError(value: unknown): value is ConfigError {
  return value instanceof ConfigError;
}
