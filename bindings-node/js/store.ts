import { checkBoolean, checkFunction, checkOptions, checkString, listOf, toJson } from "./arguments.js";
import { variablesIn, wrongType } from "./arguments.js";
import { StoreSource } from "./built-in.js";
import { warnerFor, type Warn } from "./log.js";
import { core, type Backend } from "./native.js";
import { checkMilliseconds, checkPath, fieldsOf } from "./options.js";
import { BuiltInSecretSource, DIRECT } from "./secret-sources.js";
import { checkTls } from "./server-types.js";
import { answerTo, native, recordOf, type NativeStore, type Warnings } from "./store-native.js";
import { Delivery } from "./store-subscription.js";
import type { RegisterOptions, StoreEntry, StoreEvent, StoreOptions, StoreRevision } from "./store-types.js";
import type { StoreSubscription, StoreSummary, SubscribeOptions } from "./store-types.js";
import type { ConfigValue, EnvMap } from "./types.js";

/** A registry of named entries that operators change at run time. An open one keeps no process alive. */
export class Store implements AsyncDisposable {
  /** Where it is, without any credential. */
  readonly location: string;
  readonly #store: NativeStore;
  readonly #env: EnvMap | undefined;
  readonly #warn: Warn;
  readonly #logWarnings: () => void;
  readonly #subscriptions = new Set<Delivery>();

  private constructor(opened: [NativeStore, string, Warnings], env: EnvMap | undefined, warn: Warn) {
    const [store, location, warnings] = opened;
    this.location = location;
    this.#store = store;
    this.#env = env;
    this.#warn = warn;
    this.#logWarnings = logWarnings(warnings, warn);
    this.#logWarnings();
  }

  /** Opens a directory (by default the bootstrap file's, or `./config`), `etcd://…`, or a server's URL. */
  static async open(location?: string | URL, options: StoreOptions = {}): Promise<Store> {
    checkOptions("options", options, [...Object.keys(OPTIONS), "env", "logger", "secretSources"]);
    const { env, logger, secretSources = [], ...own } = options;
    const warn = warnerFor(logger);
    const isServer = location instanceof URL && location.protocol !== "file:";
    const given = { ...own, location: isServer ? location.href : location };
    const fields = fieldsOf("options", given, { location: checkPath, ...OPTIONS });
    const spec = toJson({ ...fields, queue_warnings: true });
    const backends = listOf("secretSources", secretSources, backendOf);
    return new Store(await answerTo(() => native.storeOpen(spec, backends, variablesIn(env))), env, warn);
  }

  /** Creates the entry, or replaces all of it but the value, and gives its revision. Repeating it changes nothing. */
  async register(
    id: string,
    schema: unknown,
    name: string,
    description = "",
    options: RegisterOptions = {},
  ): Promise<number> {
    checkOptions("options", options, ["initialValue", "seed", "metadata"]);
    const values = [schema, options.metadata ?? null, options.seed ?? null, options.initialValue ?? null];
    const labels = [checkString("name", name), checkString("description", description)] as const;
    return this.#call(() => native.storeRegister(this.#store, checkString("id", id), ...labels, values));
  }

  /** The value, expanded and validated; with `raw`, its templates as stored. */
  async get(id: string, options: { raw?: boolean | undefined } = {}): Promise<ConfigValue> {
    fieldsOf("options", options, { raw: checkBoolean });
    if (options.raw) return (await this.entry(id)).value;
    const get = () => native.storeGet(this.#store, checkString("id", id), variablesIn(this.#env));
    return (await this.#call(get)) as ConfigValue;
  }

  /** The entry as it is stored, with its templates and its revision. */
  async entry(id: string): Promise<StoreEntry> {
    return recordOf(await this.#call(() => native.storeEntry(this.#store, checkString("id", id)))) as StoreEntry;
  }

  /** Validates the value and stores it, and gives the revision. A stale `ifRevision` is a `CONFLICT`. */
  async set(id: string, value: unknown, options: { ifRevision?: number | undefined } = {}): Promise<number> {
    fieldsOf("options", options, { ifRevision: checkRevision });
    return this.#call(() => native.storeSet(this.#store, checkString("id", id), value, options.ifRevision));
  }

  /** Every entry without its value, sorted by id. */
  async list(): Promise<StoreSummary[]> {
    return (await this.#call(() => native.storeList(this.#store))).map(recordOf) as StoreSummary[];
  }

  /** One entry without its value. */
  async schema(id: string): Promise<StoreSummary> {
    return recordOf(await this.#call(() => native.storeSchema(this.#store, checkString("id", id)))) as StoreSummary;
  }

  /** Deletes the entry, and gives the revision of that. Its history stays. */
  async delete(id: string): Promise<number> {
    return this.#call(() => native.storeDelete(this.#store, checkString("id", id)));
  }

  /** The entry's last 1,000 changes, oldest first. Their values are masked unless `reveal` is set. */
  async history(id: string, options: { reveal?: boolean | undefined } = {}): Promise<StoreRevision[]> {
    fieldsOf("options", options, { reveal: checkBoolean });
    const history = () => native.storeHistory(this.#store, checkString("id", id), options.reveal ?? false);
    return (await this.#call(history)).map(recordOf) as StoreRevision[];
  }

  /**
   * Sets the value that the entry had at `revision`, as a new change, and gives the revision of that.
   * A stale `ifRevision` is a `CONFLICT`.
   */
  async rollback(id: string, revision: number, options: { ifRevision?: number | undefined } = {}): Promise<number> {
    checkRevision("revision", revision);
    fieldsOf("options", options, { ifRevision: checkRevision });
    return this.#call(() => native.storeRollback(this.#store, checkString("id", id), revision, options.ifRevision));
  }

  /** Calls `callback` with each later change, one at a time. A promise that it returns is waited for. */
  async subscribe(
    callback: (event: StoreEvent) => unknown,
    options: SubscribeOptions = {},
  ): Promise<StoreSubscription> {
    checkFunction("callback", callback);
    fieldsOf("options", options, { id: checkString, events: checkStrings });
    const listening = await this.#call(() => native.storeListen(this.#store, options.id, toJson(options.events ?? [])));
    // The closure keeps this store open for as long as the subscription lasts.
    const warn: Warn = (message) => {
      this.#warn(message);
    };
    return new Delivery(listening, callback, this.#env, warn, this.#subscriptions);
  }

  /** A watched layer that holds `{ id: value }` for these entries. It reads the variables as they are now. */
  source(ids: readonly string[]): StoreSource {
    const prepare = () => native.storeSource(this.#store, checkStrings("ids", ids), variablesIn(this.#env));
    return new StoreSource(core(prepare));
  }

  /** Ends every subscription and thread. Later calls fail. */
  async close(): Promise<void> {
    this.#subscriptions.clear();
    this.#logWarnings();
    await native.storeClose(this.#store);
  }

  /** Closes it, for `await using`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #call<T>(call: Parameters<typeof answerTo<T>>[0]): Promise<T> {
    try {
      return await answerTo(call);
    } finally {
      this.#logWarnings();
    }
  }
}

/** Apart from the store, so that waiting for warnings does not keep it from being collected. */
function logWarnings(warnings: Warnings, warn: Warn): () => void {
  const log = (): void => {
    for (const warning of native.takeWarnings(warnings)) warn(warning);
  };
  native.wakeForWarnings(warnings, log);
  return log;
}

function checkStrings(name: string, value: unknown): string[] {
  return listOf(name, value, (item) => checkString(`an item of ${name}`, item));
}

function checkRevision(name: string, value: unknown): void {
  if (!Number.isSafeInteger(value) || (value as number) < 0) throw wrongType(name, "a revision's number", value);
}

function checkSeconds(name: string, value: unknown): unknown {
  if (!Number.isFinite(value)) throw wrongType(name, "a finite number of seconds", value);
  return value;
}

function backendOf(source: unknown): Backend {
  const backend = source instanceof BuiltInSecretSource ? source[DIRECT]() : undefined;
  if (backend === undefined) throw new TypeError("a store takes only the file, Vault and Kubernetes secret sources");
  return backend;
}

const OPTIONS = {
  bootstrap: checkPath,
  variables: checkStrings,
  secrets: checkBoolean,
  ttlSeconds: checkSeconds,
  token: checkString,
  username: checkString,
  password: checkString,
  tls: checkTls,
  timeout: checkMilliseconds,
  author: checkString,
  maskedKeys: checkStrings,
};
