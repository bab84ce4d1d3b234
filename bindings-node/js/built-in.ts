// The sources that the core reads. Each is a description for it, and prints only its id.
import { checkBoolean, checkOptions, checkString, filePath, listOf, toJson, variablesIn } from "./arguments.js";
import { addon, core, errorOf, type Loader, type Prepared, type SourceSpec, type Variables } from "./native.js";
import { withReferences } from "./secrets.js";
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
