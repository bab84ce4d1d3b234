// The built-in secret sources. Each prints only its scheme and its id.
import { checkFunction, checkOptions, checkPath, checkString, variablesIn } from "./arguments.js";
import { VaultLayer } from "./built-in.js";
import { ConfigError } from "./errors.js";
import { command, Host } from "./host.js";
import type { Handle, Variables } from "./native.js";
import { secretValueOf, type ResolveContext, type SecretSource, type SecretValue } from "./secrets.js";
import { checkVaultOptions, type VaultSourceOptions } from "./server-types.js";

/**
 * The method that gives a load a shorter way than `resolve`. It gives nothing if `resolve` was replaced.
 * @internal
 */
export const DIRECT = Symbol("direct");

/** Gives a variable's value, or `undefined` if it is unset. */
export type EnvLookup = (name: string) => string | undefined;

/** Options of {@link EnvSecretSource}. */
export interface EnvSecretSourceOptions {
  /** In place of the load's `env` option and of `process.env`. */
  lookup?: EnvLookup | undefined;
}

/** The `env` scheme. Every load has it, so give one only for its `lookup`. */
export class EnvSecretSource implements SecretSource {
  /** The scheme that it answers. */
  readonly scheme: string = "env";
  /** Names the source in errors and in the status. */
  readonly id: string = "env:process.env";
  readonly #variables: Variables | undefined;

  constructor(options: EnvSecretSourceOptions = {}) {
    checkOptions("options", options, ["lookup"]);
    const { lookup } = options;
    if (lookup === undefined) return;
    checkFunction("lookup", lookup);
    const get = (name: string): string | undefined => {
      const value = lookup(name);
      return value === undefined ? undefined : checkString("what lookup gives", value);
    };
    this.#variables = { get, names: () => [] };
  }

  /** The variable named `path`. */
  resolve(path: string, context?: ResolveContext): Promise<SecretValue>;
  // eslint-disable-next-line @typescript-eslint/require-await -- failures must be rejections
  async resolve(path: string): Promise<SecretValue> {
    return this.#read(checkString("path", path), variablesIn());
  }

  /** It holds nothing to release. */
  close(): Promise<void> {
    return Promise.resolve();
  }

  /** @internal */
  [DIRECT](path: string, variables: Variables): SecretValue | undefined {
    return this.resolve === EnvSecretSource.prototype.resolve ? this.#read(path, variables) : undefined;
  }

  #read(path: string, fallback: Variables): SecretValue {
    const secret = new Host(this.#variables ?? fallback).run("resolve_variable", this.id, path);
    return secretValueOf(secret, this.id);
  }
}

/** What the secret sources that the core reads have in common. Several configurations can share one. */
export abstract class BuiltInSecretSource implements SecretSource {
  /** The scheme that it answers. */
  readonly scheme: string;
  /** Names the source in errors and in the status. It holds no credential. */
  readonly id: string;
  readonly #backend: Handle;
  readonly #ownScheme: string;

  protected constructor(kind: string, fields: object) {
    const made = command("secret_source", { kind, ...fields }) as { backend: Handle; scheme: string; id: string };
    ({ backend: this.#backend, scheme: this.scheme, id: this.id } = made);
    this.#ownScheme = this.scheme;
  }

  /** Fetches `path[?query][#field]` on the thread pool, outside any configuration. */
  async resolve(path: string, context?: ResolveContext): Promise<SecretValue> {
    checkString("path", path);
    if (context !== undefined) checkOptions("context", context, ["attempt", "deadline", "signal"]);
    context?.signal?.throwIfAborted();
    const request = command("resolve_secret", this.#backend, path) as Promise<unknown>;
    return secretValueOf(await within(context, this.id, request), this.id);
  }

  /** It holds nothing to release: a login is renewed only while a configuration that uses it is open. */
  close(): Promise<void> {
    return Promise.resolve();
  }

  /** @internal */
  [DIRECT](): Handle | undefined {
    const isUnchanged = this.resolve === BuiltInSecretSource.prototype.resolve && this.scheme === this.#ownScheme;
    return isUnchanged ? this.#backend : undefined;
  }

  /** @internal */
  protected backend(): Handle {
    return this.#backend;
  }
}

const LONGEST_TIMER = 2 ** 31 - 1;

/** Stops waiting for `request` when the context says so. The request itself goes on until its timeout. */
function within<T>(context: ResolveContext | undefined, sourceId: string, request: Promise<T>): Promise<T> {
  const { signal, deadline } = context ?? {};
  return new Promise((resolve, reject) => {
    const abort = (): void => {
      reject(signal?.reason as Error);
    };
    const expire = (): void => {
      const details = "there was no answer by the deadline";
      reject(new ConfigError({ path: "", reason: "secret_backend_unavailable", details, sourceId }));
    };
    const timer = deadline && setTimeout(expire, Math.min(Math.max(deadline.getTime() - Date.now(), 0), LONGEST_TIMER));
    signal?.addEventListener("abort", abort);
    void request.then(resolve, reject).finally(() => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    });
  });
}

/** The `file` scheme: the files under `root`, as Docker and Kubernetes mount secrets. */
export class FileSecretSource extends BuiltInSecretSource {
  constructor(root: string | URL) {
    super("file", { root: checkPath("root", root) });
  }
}

/** Options of `VaultSource.layer`. */
export interface VaultLayerOptions {
  /** The path that the fields go under. Default: the top. */
  at?: string | undefined;
}

/** The `vault` scheme, for the KV engine. It logs in at its first request. */
export class VaultSource extends BuiltInSecretSource {
  constructor(options: VaultSourceOptions) {
    super("vault", checkVaultOptions("options", options));
  }

  /** The fields of the secret at `path` as a layer, all masked. It shares this source's login. */
  layer(path: string, options: VaultLayerOptions = {}): VaultLayer {
    checkOptions("options", options, ["at"]);
    return new VaultLayer(command("vault_source", this.backend(), path, options.at ?? "") as Handle);
  }
}
