import { checkFunction, checkObject, checkString } from "./arguments.js";
import { isThenable, promised } from "./host.js";
import type { Variables } from "./native.js";
import { BuiltInSecretSource, DIRECT, EnvSecretSource } from "./secret-sources.js";
import type { SecretSource, SyncSecretSource } from "./secrets.js";

export type AnySecretSource = SecretSource | SyncSecretSource;

/** The secret sources of one configuration. */
export class Resolver {
  /** For the `env` scheme. */
  readonly #variables: Variables;
  /** By scheme. */
  readonly sources = new Map<string, AnySecretSource>();
  #lifetime: AbortController | undefined;

  constructor(variables: Variables) {
    this.#variables = variables;
  }

  /** Gives what the core must know of it. */
  register(source: AnySecretSource): object {
    checkObject("a secret source", source);
    const scheme = checkString("a secret source's scheme", source.scheme);
    const id = checkString("a secret source's id", source.id);
    checkFunction("a secret source's resolve", (source as { resolve?: unknown }).resolve);
    const backend = source instanceof BuiltInSecretSource ? source[DIRECT]() : undefined;
    this.sources.set(scheme, source);
    return backend ?? { kind: "own_secrets", scheme, id };
  }

  /** Gives the secret as the core takes it, or a promise of that. */
  resolve(scheme: string, path: string): unknown {
    const source = this.sources.get(scheme) as AnySecretSource;
    const direct = source instanceof EnvSecretSource ? source[DIRECT](path, this.#variables) : undefined;
    const secret = direct ?? source.resolve(path, { attempt: 1, signal: this.#signal() });
    return isThenable(secret) ? Promise.resolve(secret).then(outcomeOf) : outcomeOf(secret);
  }

  abort(): void {
    this.#lifetime?.abort();
  }

  close(failed: (what: string, thrown: unknown) => void): void {
    this.abort();
    for (const source of this.sources.values()) {
      promised(() => source.close?.()).catch((thrown: unknown) => {
        failed(`closing the secret source '${source.id}'`, thrown);
      });
    }
  }

  #signal(): AbortSignal {
    if (this.#lifetime === undefined) {
      this.#lifetime = new AbortController();
      // Each request under way may listen, and Node warns of a leak from the eleventh.
      // eslint-disable-next-line @typescript-eslint/no-require-imports -- kept off the start-up path
      (require("node:events") as typeof import("node:events")).setMaxListeners(0, this.#lifetime.signal);
    }
    return this.#lifetime.signal;
  }
}

function outcomeOf(given: unknown): [value: string, version: string | null, expiresAt: number | null] {
  checkObject("what resolve gives", given);
  const fields = given as { value: unknown; version?: unknown; expiresAt?: Partial<Date> | null };
  const value = checkString("the value that resolve gives", fields.value);
  if (!value.isWellFormed()) throw new TypeError("the value that resolve gives holds a lone surrogate");
  const [version, expiry] = [fields.version ?? undefined, fields.expiresAt ?? undefined];
  const expiresAt = expiry?.getTime?.();
  if (expiry !== undefined && !Number.isFinite(expiresAt)) throw new TypeError("expiresAt must be a valid Date");
  return [value, version === undefined ? null : checkString("version", version), expiresAt ?? null];
}
