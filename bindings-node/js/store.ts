import { checkBoolean, checkFunction, checkOptions, listOf, variablesIn, wrongType } from "./arguments.js";
import { StoreSource } from "./built-in.js";
import { COMMON_STORE_OPTIONS, REGISTER_OPTIONS, type RegisterOptions } from "./core-types.js";
import type { Rollout, StoreEntry, StoreEvent, StoreInstance, StoreRevision, StoreSummary } from "./core-types.js";
import { reportExitTo } from "./exit.js";
import { Host } from "./host.js";
import { addon, type Handle, type Variables } from "./native.js";
import { checkMilliseconds, checkPath, fieldsOf } from "./options.js";
import { BuiltInSecretSource, DIRECT } from "./secret-sources.js";
import { checkTls } from "./server-types.js";
import type { RolloutOptions, StoreOptions, StoreSubscription, SubscribeOptions } from "./store-types.js";
import type { ConfigValue } from "./types.js";

/** A registry of named entries that operators change at run time. An open one keeps no process alive. */
export class Store implements AsyncDisposable {
  /** Where it is, without any credential. */
  readonly location: string;
  readonly #store: Handle;
  readonly #host: Host;
  readonly #forgetExit: () => void;

  private constructor(host: Host, opened: unknown) {
    ({ store: this.#store, location: this.location } = opened as { store: Handle; location: string });
    this.#host = host;
    this.#forgetExit = reportExitTo(this.#store);
  }

  /** Opens a directory (by default the bootstrap file's, or `./config`), `etcd://…`, or a server's URL. */
  static async open(location?: string | URL, options: StoreOptions = {}): Promise<Store> {
    checkOptions("options", options, [...COMMON_STORE_OPTIONS, "env", "logger", "secretSources"]);
    const { env, logger, secretSources = [], ...own } = options;
    const host = new Host(variablesIn(env), logger);
    const isServer = location instanceof URL && location.protocol !== "file:";
    const given = { ...own, location: isServer ? location.href : location };
    const asGiven = Object.fromEntries(COMMON_STORE_OPTIONS.map((key) => [key, (_: string, it: unknown) => it]));
    const fields = fieldsOf("options", given, { ...asGiven, ...CONVERTED_OPTIONS });
    const backends = listOf("secretSources", secretSources, backendOf);
    return new Store(host, await host.run("store_open", fields, copyOfVariables(host), ...backends));
  }

  /** Creates the entry, or replaces all of it but the value, and gives its revision. Repeating it changes nothing. */
  async register(
    id: string,
    schema: unknown,
    name: string,
    description = "",
    options: RegisterOptions = {},
  ): Promise<number> {
    checkOptions("options", options, REGISTER_OPTIONS);
    const values = [options.initialValue ?? null, options.seed ?? null, options.metadata ?? null];
    return this.#send("store_register", id, schema, name, description, ...values);
  }

  /** The value, expanded and validated; with `raw`, its templates as stored. */
  async get(id: string, options: { raw?: boolean | undefined } = {}): Promise<ConfigValue> {
    fieldsOf("options", options, { raw: checkBoolean });
    return options.raw ? (await this.entry(id)).value : this.#send("store_get", id);
  }

  /** The entry as it is stored, with its templates and its revision. */
  async entry(id: string): Promise<StoreEntry> {
    return this.#send("store_entry", id);
  }

  /** Validates the value and stores it, and gives the revision. A stale `ifRevision` is a `CONFLICT`. */
  async set(id: string, value: unknown, options: { ifRevision?: number | undefined } = {}): Promise<number> {
    checkOptions("options", options, ["ifRevision"]);
    return this.#send("store_set", id, value, options.ifRevision ?? null);
  }

  /** Every entry without its value, sorted by id. */
  async list(): Promise<StoreSummary[]> {
    return this.#send("store_list");
  }

  /** One entry without its value. */
  async schema(id: string): Promise<StoreSummary> {
    return this.#send("store_schema", id);
  }

  /** Deletes the entry, and gives the revision of that. Its history stays. */
  async delete(id: string): Promise<number> {
    return this.#send("store_delete", id);
  }

  /** The entry's last 1,000 changes, oldest first. Their values are masked unless `reveal` is set. */
  async history(id: string, options: { reveal?: boolean | undefined } = {}): Promise<StoreRevision[]> {
    checkOptions("options", options, ["reveal"]);
    return this.#send("store_history", id, options.reveal ?? false);
  }

  /**
   * Sets the value that the entry had at `revision`, as a new change, and gives the revision of that.
   * A stale `ifRevision` is a `CONFLICT`.
   */
  async rollback(id: string, revision: number, options: { ifRevision?: number | undefined } = {}): Promise<number> {
    checkOptions("options", options, ["ifRevision"]);
    return this.#send("store_rollback", id, revision, options.ifRevision ?? null);
  }

  /** Validates the value, starts to give it to the instances stage by stage, and gives the revision. */
  async startRollout(id: string, value: unknown, options: RolloutOptions): Promise<number> {
    checkOptions("options", options, ["percents", "firstTo", "bake", "ifRevision"]);
    const { percents = [], firstTo = null, bake, ifRevision = null } = options;
    const time = bake === undefined ? {} : { bake_seconds: checkMilliseconds("bake", bake) };
    return this.#send("store_start_rollout", id, value, { percents, first_to: firstTo, ...time }, ifRevision);
  }

  /** The rollout that is under way, or the one that has ended if nothing was written since. */
  async rollout(id: string): Promise<Rollout | undefined> {
    return this.#send("store_rollout", id);
  }

  /** Holds the rollout at its stage, and gives the revision. A fault still rolls it back. */
  async pauseRollout(id: string): Promise<number> {
    return this.#send("store_pause_rollout", id);
  }

  /** Lets a paused rollout go on, and gives the revision. Its stage bakes anew. */
  async resumeRollout(id: string): Promise<number> {
    return this.#send("store_resume_rollout", id);
  }

  /** Gives the staged value to every reader now, and gives the revision. */
  async promoteRollout(id: string): Promise<number> {
    return this.#send("store_promote_rollout", id);
  }

  /** Gives the old value back to every reader, and gives the revision. */
  async abortRollout(id: string): Promise<number> {
    return this.#send("store_abort_rollout", id);
  }

  /** Calls `callback` with each later change, one at a time. A promise that it returns is waited for. */
  async subscribe(
    callback: (event: StoreEvent) => unknown,
    options: SubscribeOptions = {},
  ): Promise<StoreSubscription> {
    checkFunction("callback", callback);
    checkOptions("options", options, ["id", "events"]);
    const id = this.#host.addListener({ callback, keepsAlive: this.#store });
    const unsubscribe = (): void => {
      this.#host.listeners.delete(id);
      this.#host.runInBackground("store_unsubscribe", this.#store, id);
    };
    try {
      await this.#send("store_subscribe", id, options.id ?? null, options.events ?? []);
    } catch (error) {
      this.#host.listeners.delete(id);
      throw error;
    }
    return { unsubscribe, [Symbol.dispose]: unsubscribe };
  }

  /** A watched layer that holds `{ id: value }` for these entries. It reads the variables as they are now. */
  source(ids: readonly string[]): StoreSource {
    return new StoreSource(this.#host.run("store_source", this.#store, ids, copyOfVariables(this.#host)) as Handle);
  }

  /** The running processes that follow the entry, sorted by name, each with the revision that it runs. */
  async instances(id: string): Promise<StoreInstance[]> {
    return this.#send("store_instances", id);
  }

  /** Says that this process does not work well with the values that it runs now, until they change. */
  reportUnhealthy(reason: string): void {
    this.#host.run("store_report_unhealthy", this.#store, reason);
  }

  /** Takes back {@link reportUnhealthy}. */
  reportHealthy(): void {
    this.#host.run("store_report_healthy", this.#store);
  }

  /** Ends every subscription and thread. Later calls fail. */
  async close(): Promise<void> {
    this.#host.listeners.clear();
    this.#forgetExit();
    await this.#send("store_close");
  }

  /** Closes it, for `await using`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** Runs a command on this store. The core checks its arguments. */
  async #send<T>(name: string, ...args: unknown[]): Promise<T> {
    return (await this.#host.run(name, this.#store, ...args)) as T;
  }
}

function copyOfVariables(host: Host): Handle {
  return addon.copyVariables(host.variables[0] as Variables);
}

function checkSeconds(name: string, value: unknown): unknown {
  if (!Number.isFinite(value)) throw wrongType(name, "a finite number of seconds", value);
  return value;
}

function backendOf(source: unknown): Handle {
  const backend = source instanceof BuiltInSecretSource ? source[DIRECT]() : undefined;
  if (backend === undefined) throw new TypeError("a store takes only the file, Vault and Kubernetes secret sources");
  return backend;
}

/** The core checks the other options itself. */
const CONVERTED_OPTIONS = {
  location: checkPath,
  bootstrap: checkPath,
  ttlSeconds: checkSeconds,
  timeout: checkMilliseconds,
  tls: checkTls,
};
