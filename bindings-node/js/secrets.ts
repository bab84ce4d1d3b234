// What a secret source is, what it is asked and what it gives.
import { checkOptions, checkString } from "./arguments.js";
import { addon } from "./native.js";
import type { ConfigValue } from "./types.js";

/** One secret. Those from the built-in sources mask `value` when printed, and leave it out of JSON. */
export interface SecretValue {
  /** The secret itself. */
  readonly value: string;
  /** The id of the source that gave it. */
  readonly sourceId: string;
  /** The backend's name for this version of it. */
  readonly version?: string | undefined;
  /** When it is to be fetched again. */
  readonly expiresAt?: Date | undefined;
}

/** The circumstances of one call of {@link SecretSource.resolve}. */
export interface ResolveContext {
  /** A configuration always passes 1. */
  readonly attempt: number;
  /** When the caller stops waiting. A configuration passes none. */
  readonly deadline?: Date | undefined;
  /** A configuration aborts it when it closes, or when its load fails. */
  readonly signal?: AbortSignal | undefined;
}

/** Answers the references `${secret:<scheme>:…}`. Implement it to keep secrets anywhere. */
export interface SecretSource {
  /** The scheme that it answers: a lower-case letter, then lower-case letters, digits or `_`. */
  readonly scheme: string;
  /** Names the source in errors and in the status. */
  readonly id: string;
  /**
   * The secret at `path[?query][#field]`. Reject with `secret_unresolved` only if it does not exist, since that
   * lets the reference's default stand in.
   */
  resolve(path: string, context: ResolveContext): Promise<SecretValue>;
  /** Called once, when the configuration closes. */
  close?(): Promise<void>;
}

/** Another name for {@link SecretSource}. */
export type AsyncSecretSource = SecretSource;

/** A secret source that needs no waiting for, so `Config.loadSync` takes it too. */
export interface SyncSecretSource extends Omit<SecretSource, "resolve" | "close"> {
  /** Gives the secret. */
  resolve(path: string, context: ResolveContext): SecretValue;
  /** Called once, when the configuration closes. */
  close?(): unknown;
}

/** A reference as an object, which any source may put in its tree. */
export type SecretRef = SecretRefFields & Record<string, ConfigValue>;

interface SecretRefFields {
  readonly __secretRef: true;
  /** Says which source answers it. */
  readonly scheme: string;
  /** `path[?query][#field]`, unescaped. */
  readonly path: string;
  /** Stands in if the secret does not exist. It is masked when printed, and left out of JSON. */
  readonly default: string | undefined;
  /** The id of the source that it was written in. */
  readonly originSource: string;
}

/** The argument of {@link makeSecretRef}. */
export type SecretRefInit = Pick<SecretRefFields, "scheme" | "path"> & {
  readonly default?: string | undefined;
  readonly originSource?: string | undefined;
};

/** Makes a {@link SecretRef}. */
export function makeSecretRef(init: SecretRefInit): SecretRef {
  checkOptions("a reference", init, ["scheme", "path", "default", "originSource", "__secretRef"]);
  const fields: SecretRefFields = {
    __secretRef: true,
    scheme: checkString("scheme", init.scheme),
    path: checkString("path", init.path),
    default: init.default === undefined ? undefined : checkString("default", init.default),
    originSource: checkString("originSource", init.originSource ?? ""),
  };
  return concealing("default", fields) as SecretRef;
}

/** Tells whether `value` is a {@link SecretRef}. */
export function isSecretRef(value: unknown): value is SecretRef {
  return (value as { __secretRef?: unknown } | null | undefined)?.__secretRef === true;
}

/**
 * Makes a secret of the core's reply.
 * @internal
 */
export function secretValueOf(reply: unknown, sourceId: string): SecretValue {
  const { value, version, expiresAt } = reply as SecretValue;
  return concealing("value", {
    value,
    sourceId,
    ...(version !== undefined && { version }),
    ...(expiresAt !== undefined && { expiresAt }),
  });
}

/** `data` stays a plain object. Its JSON has no placeholder, which a program could take for the secret. */
function concealing<T extends object>(field: keyof T, data: T): T {
  const masked = (): object => ({ ...data, ...(data[field] !== undefined && { [field]: addon.MASKED_PLACEHOLDER }) });
  return Object.defineProperties(data, {
    [Symbol.for("nodejs.util.inspect.custom")]: { value: masked },
    toJSON: { value: () => ({ ...data, [field]: undefined }) },
  });
}
