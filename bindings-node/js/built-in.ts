// The sources that the core reads. Each is a description for it, and prints only its id.
import { checkBoolean, checkOptions, checkString, filePath, listOf, toJson, variablesIn } from "./arguments.js";
import { addon, core, errorOf, type Loader, type Prepared, type SourceSpec, type Variables } from "./native.js";
import { KUBERNETES_ACCESS, checkHeaders, checkMilliseconds, checkPath, checkTls, checkUrl } from "./options.js";
import { fieldsOf, type Check } from "./options.js";
import { withReferences } from "./secrets.js";
import type { ConsulSourceOptions, EtcdSourceOptions, HttpSourceOptions } from "./server-types.js";
import type { KubernetesSourceOptions, SqlSourceOptions } from "./server-types.js";
import { substitutedTrees, type ConfigSource } from "./sources.js";
import type { ConfigTree, DirectorySourceOptions, EnvMap, EnvSourceOptions, FileSourceOptions } from "./types.js";

/** @internal */
export interface Description {
  /** A `SourceSpec`, as JSON. */
  readonly spec: string;
  readonly env: EnvMap | undefined;
  /** Whether reading it waits for a network, and so must happen off the event loop. */
  readonly remote: boolean;
  /** In place of `spec`, for a source that holds a handle. */
  readonly prepared?: Prepared | undefined;
}

/**
 * The method that describes a built-in source to a load. It gives nothing if `load` or `id` was
 * replaced, which makes the source a user's own.
 * @internal
 */
export const DESCRIBE = Symbol("describe");

/** @internal */
export async function addOffLoop(loader: Loader, { spec, prepared }: Description, variables: Variables): Promise<void> {
  const failure = await loader.addOffLoop(spec, prepared, variables);
  if (failure) throw errorOf(failure);
}

/** What the sources that the core reads have in common. */
export abstract class BuiltInSource implements ConfigSource {
  /** Names the source in errors and explanations. */
  readonly id: string;
  /** Whether this source substitutes `${NAME}` as it reads. */
  readonly interpolate: boolean;
  readonly #spec: SourceSpec;
  readonly #env: EnvMap | undefined;
  readonly #remote: boolean;
  readonly #prepared: Prepared | undefined;
  readonly #ownId: string;

  protected constructor(spec: SourceSpec, env: EnvMap | undefined, place: "local" | "remote", prepared?: Prepared) {
    this.id = this.#ownId = core(() => addon.sourceId(toJson(spec), prepared));
    this.interpolate = spec.interpolate ?? false;
    this.#spec = spec;
    this.#env = env;
    this.#remote = place === "remote";
    this.#prepared = prepared;
  }

  /** Reads this source alone. No load substitutes the tree again, and its secret references are `SecretRef`s. */
  async load(): Promise<ConfigTree> {
    const loader = new addon.Loader("{}");
    const description = this.#description();
    const variables = variablesIn(description.env);
    if (this.#remote) await addOffLoop(loader, description, variables);
    const unresolved = core(() => {
      if (!this.#remote) loader.add(description.spec, variables);
      return loader.finishUnresolved();
    });
    const tree = withReferences(unresolved);
    // Only a file's text is left for another source to substitute: never a variable's or a server's.
    if (this.interpolate || this.#remote || !("interpolate" in this.#spec)) substitutedTrees.add(tree as object);
    return tree;
  }

  /** @internal */
  [DESCRIBE](): Description | undefined {
    return this.load === BuiltInSource.prototype.load && this.id === this.#ownId ? this.#description() : undefined;
  }

  #description(): Description {
    const spec = "interpolate" in this.#spec ? { ...this.#spec, interpolate: this.interpolate } : this.#spec;
    return { spec: toJson(spec), env: this.#env, remote: this.#remote, prepared: this.#prepared };
  }
}

function interpolateOption(options: FileSourceOptions, ...others: string[]): boolean {
  checkOptions("options", options, ["env", "interpolate", ...others]);
  return checkBoolean("interpolate", options.interpolate ?? true);
}

/** A YAML file, whatever its extension. Its id is `yaml:<path>`. */
export class YamlFileSource extends BuiltInSource {
  constructor(path: string | URL, options: FileSourceOptions = {}) {
    const interpolate = interpolateOption(options);
    super({ kind: "file", path: filePath(path), format: "yaml", interpolate }, options.env, "local");
  }
}

/** A JSON file, whatever its extension. Its id is `json:<path>`. */
export class JsonFileSource extends BuiltInSource {
  constructor(path: string | URL, options: FileSourceOptions = {}) {
    const interpolate = interpolateOption(options);
    super({ kind: "file", path: filePath(path), format: "json", interpolate }, options.env, "local");
  }
}

/** Those of `files` that exist in one directory, lowest priority first. At least one must. */
export class DirectorySource extends BuiltInSource {
  constructor(files: readonly string[], options: DirectorySourceOptions = {}) {
    const spec = {
      kind: "directory",
      interpolate: interpolateOption(options, "dirEnv", "dirs"),
      files: listOf("files", files, (name) => checkString("a name in files", name)),
      dir_env: options.dirEnv === undefined ? null : checkString("dirEnv", options.dirEnv),
      dirs: options.dirs === undefined ? undefined : listOf("dirs", options.dirs, filePath),
    };
    super(spec, options.env, "local");
  }
}

/** Environment variables as a layer: with the prefix `APP_`, `APP_DB_POOLSIZE` overrides `db.pool_size`. */
export class EnvSource extends BuiltInSource {
  constructor(prefix: string, options: EnvSourceOptions = {}) {
    checkOptions("options", options, ["env"]);
    super({ kind: "env", prefix: checkString("prefix", prefix) }, options.env, "local");
  }
}

function remoteSpec(kind: string, place: object, options: object, checks: Record<string, Check>): SourceSpec {
  const shared = { timeout: checkMilliseconds, cache: checkPath, interpolate: checkBoolean, tls: checkTls };
  return { kind, ...place, interpolate: false, ...fieldsOf("options", options, { ...checks, ...shared }) };
}

/** The keys under `prefix` in etcd. `endpoints` are the members' client URLs. */
export class EtcdSource extends BuiltInSource {
  constructor(endpoints: string | URL | readonly (string | URL)[], prefix: string, options: EtcdSourceOptions = {}) {
    const members = [endpoints].flat().map((endpoint) => checkUrl("an endpoint", endpoint));
    const place = { endpoints: members, prefix: checkString("prefix", prefix) };
    const checks = { username: checkString, password: checkString, persistFrozen: checkBoolean };
    super(remoteSpec("etcd", place, options, checks), undefined, "remote");
  }
}

/** The keys under `prefix` in Consul. */
export class ConsulSource extends BuiltInSource {
  constructor(address: string | URL, prefix: string, options: ConsulSourceOptions = {}) {
    const place = { address: checkUrl("address", address), prefix: checkString("prefix", prefix) };
    super(remoteSpec("consul", place, options, { token: checkString, datacenter: checkString }), undefined, "remote");
  }
}

/** The `key` and `value` columns of a PostgreSQL or SQLite table. */
export class SqlSource extends BuiltInSource {
  constructor(url: string | URL, table: string, options: SqlSourceOptions = {}) {
    const place = { url: checkUrl("url", url), table: checkString("table", table) };
    const checks = { password: checkString, pollInterval: checkMilliseconds };
    super(remoteSpec("sql", place, options, checks), undefined, "remote");
  }
}

/** A ConfigMap, through the Kubernetes API. The empty namespace is the pod's own. */
export class KubernetesSource extends BuiltInSource {
  constructor(namespace: string, name: string, options: KubernetesSourceOptions = {}) {
    const place = { namespace: checkString("namespace", namespace), name: checkString("name", name) };
    const checks = { ...KUBERNETES_ACCESS, optional: checkBoolean };
    super(remoteSpec("kubernetes", place, options, checks), undefined, "remote");
  }
}

/** One YAML or JSON document at a URL. */
export class HttpSource extends BuiltInSource {
  constructor(url: string | URL, options: HttpSourceOptions = {}) {
    const checks = { format: checkString, token: checkString, headers: checkHeaders, pollInterval: checkMilliseconds };
    super(remoteSpec("http", { url: checkUrl("url", url) }, options, checks), undefined, "remote");
  }
}

/** The fields of one Vault secret as a layer, from `VaultSource.layer`. */
export class VaultLayer extends BuiltInSource {
  /** @internal */
  constructor(prepared: Prepared) {
    super({ kind: "prepared" }, undefined, "remote", prepared);
  }
}

/** A store's entries as a layer, from `Store.source`. */
export class StoreSource extends BuiltInSource {
  /** @internal */
  constructor(prepared: Prepared) {
    super({ kind: "prepared" }, undefined, "remote", prepared);
  }
}
