import { checkFunction, checkObject, checkString, isThenable } from "./arguments.js";
import { ConfigError } from "./errors.js";
import { textOf } from "./log.js";
import { addon, core, type Answer, type Loader, type Variables, type Wanted } from "./native.js";
import { settle } from "./own-source.js";
import { BuiltInSecretSource, DIRECT, EnvSecretSource } from "./secret-sources.js";
import type { SecretSource, SyncSecretSource } from "./secrets.js";

export type AnySecretSource = SecretSource | SyncSecretSource;

/** The secret sources of one configuration. It fetches what the core wants, between calls into the core. */
export class Resolver {
  /** For the `env` scheme. */
  readonly variables: Variables;
  /** By scheme. */
  readonly #sources = new Map<string, AnySecretSource>();
  #lifetime: AbortController | undefined;

  constructor(variables: Variables) {
    this.variables = variables;
  }

  register(loader: Loader, source: AnySecretSource): void {
    checkObject("a secret source", source);
    const scheme = checkString("a secret source's scheme", source.scheme);
    const id = checkString("a secret source's id", source.id);
    checkFunction("a secret source's resolve", (source as { resolve?: unknown }).resolve);
    const backend = source instanceof BuiltInSecretSource ? source[DIRECT]() : undefined;
    core(() => {
      if (backend) loader.addSecretSource(backend);
      else loader.addOwnSecretSource(scheme, id);
    });
    this.#sources.set(scheme, source);
  }

  /** Asks the built-in sources on the thread pool, and the user's meanwhile. A failure becomes an answer. */
  async fetch(wanted: Wanted): Promise<void> {
    const builtIn = addon.fetchBuiltIn(wanted);
    await Promise.all([builtIn, this.fetchOwn(wanted)]);
  }

  async fetchOwn(wanted: Wanted): Promise<void> {
    const answers = addon.ownRequests(wanted).map(async ([scheme, path]) => this.#ask(scheme, path));
    addon.answer(wanted, await Promise.all(answers));
  }

  /** Gives the id of a source that would have to be waited for, if one would. */
  fetchSync(wanted: Wanted): string | undefined {
    const answers: Answer[] = [];
    for (const [scheme, path] of addon.ownRequests(wanted)) {
      const answer = this.#ask(scheme, path);
      if (answer instanceof Promise) return this.#sources.get(scheme)?.id;
      answers.push(answer);
    }
    addon.answer(wanted, answers);
    return addon.waitsFor(wanted) ?? undefined;
  }

  abort(): void {
    this.#lifetime?.abort();
  }

  close(failed: (what: string, thrown: unknown) => void): void {
    this.abort();
    for (const source of this.#sources.values()) {
      settle(
        () => source.close?.(),
        (thrown) => {
          failed(`closing the secret source '${source.id}'`, thrown);
        },
      );
    }
  }

  /** It neither throws nor rejects. */
  #ask(scheme: string, path: string): Answer | Promise<Answer> {
    const source = this.#sources.get(scheme) as AnySecretSource;
    try {
      const direct = source instanceof EnvSecretSource ? source[DIRECT](path, this.variables) : undefined;
      const secret = direct ?? source.resolve(path, { attempt: 1, signal: this.#signal() });
      return isThenable(secret) ? Promise.resolve(secret).then(success).catch(failure) : success(secret);
    } catch (thrown) {
      return failure(thrown);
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

function success(given: unknown): Answer {
  checkObject("what resolve gives", given);
  const fields = given as { value: unknown; version?: unknown; expiresAt?: Partial<Date> | null };
  const value = checkString("the value that resolve gives", fields.value);
  if (!value.isWellFormed()) throw new TypeError("the value that resolve gives holds a lone surrogate");
  const [version, expiry] = [fields.version ?? undefined, fields.expiresAt ?? undefined];
  const expiresAt = expiry?.getTime?.();
  if (expiry !== undefined && !Number.isFinite(expiresAt)) throw new TypeError("expiresAt must be a valid Date");
  return { secret: { value, version: version === undefined ? undefined : checkString("version", version), expiresAt } };
}

/** What was thrown is not kept as a cause: it may hold a secret. */
function failure(thrown: unknown): Answer {
  return { error: thrown instanceof ConfigError ? thrown : addon.secretSourceFailure(textOf(thrown, "message")) };
}
