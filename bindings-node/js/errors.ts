import type { ConfigErrorReason, FieldError, StoreErrorCode } from "./core-types.js";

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
