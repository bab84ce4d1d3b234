// The sources that the core reads. Each is a description for it, and prints only its id.
import { checkBoolean, checkOptions, checkPath, checkString, listOf, variablesIn } from "./arguments.js";
import { command, Host } from "./host.js";
import type { Handle } from "./native.js";
import type { ConfigSource } from "./sources.js";
import type { ConfigTree, DirectorySourceOptions, EnvMap, EnvSourceOptions, FileSourceOptions } from "./types.js";

/** A source's kind and options, under the core's names. */
interface SourceSpec {
  kind: string;
  interpolate?: boolean;
  [field: string]: unknown;
}

/** @internal */
export interface Description {
  readonly spec: SourceSpec | Handle;
  readonly env: EnvMap | undefined;
}

/**
 * The method that describes a built-in source to a load. It gives nothing if `load` or `id` was
 * replaced, which makes the source a user's own.
 * @internal
 */
export const DESCRIBE = Symbol("describe");

/** What the sources that the core reads have in common. */
export abstract class BuiltInSource implements ConfigSource {
  /** Names the source in errors and explanations. */
  readonly id: string;
  /** Whether this source substitutes `${NAME}` as it reads. */
  readonly interpolate: boolean;
  readonly #spec: SourceSpec | Handle;
  readonly #env: EnvMap | undefined;
  readonly #remote: boolean;
  readonly #ownId: string;

  protected constructor(spec: SourceSpec | Handle, env: EnvMap | undefined, place: "local" | "remote") {
    this.id = this.#ownId = command("source_id", spec) as string;
    this.interpolate = "interpolate" in spec && spec.interpolate === true;
    this.#spec = spec;
    this.#env = env;
    this.#remote = place === "remote";
  }

  /** Reads this source alone. No load substitutes the tree again, and its secret references are `SecretRef`s. */
  async load(): Promise<ConfigTree> {
    const { spec, env } = this.#description();
    // Only a file's text is left for another source to substitute: never a variable's or a server's.
    const isSubstituted = this.interpolate || this.#remote || !("interpolate" in spec);
    return (await new Host(variablesIn(env)).run("load_tree", isSubstituted, spec)) as ConfigTree;
  }

  /** @internal */
  [DESCRIBE](): Description | undefined {
    return this.load === BuiltInSource.prototype.load && this.id === this.#ownId ? this.#description() : undefined;
  }

  #description(): Description {
    const spec = "interpolate" in this.#spec ? { ...this.#spec, interpolate: this.interpolate } : this.#spec;
    return { spec, env: this.#env };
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
    super({ kind: "file", path: checkPath("path", path), format: "yaml", interpolate }, options.env, "local");
  }
}

/** A JSON file, whatever its extension. Its id is `json:<path>`. */
export class JsonFileSource extends BuiltInSource {
  constructor(path: string | URL, options: FileSourceOptions = {}) {
    const interpolate = interpolateOption(options);
    super({ kind: "file", path: checkPath("path", path), format: "json", interpolate }, options.env, "local");
  }
}

/** A TOML file, whatever its extension. Its id is `toml:<path>`. */
export class TomlFileSource extends BuiltInSource {
  constructor(path: string | URL, options: FileSourceOptions = {}) {
    const interpolate = interpolateOption(options);
    super({ kind: "file", path: checkPath("path", path), format: "toml", interpolate }, options.env, "local");
  }
}

/** Those of `files` that exist in one directory, lowest priority first. At least one must. */
export class DirectorySource extends BuiltInSource {
  constructor(files: readonly string[], options: DirectorySourceOptions = {}) {
    const spec = {
      kind: "directory",
      interpolate: interpolateOption(options, "dirEnv", "dirs"),
      files: files,
      dir_env: options.dirEnv,
      dirs: options.dirs && listOf("dirs", options.dirs, (dir) => checkPath("each of dirs", dir)),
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
  constructor(source: Handle) {
    super(source, undefined, "remote");
  }
}

/** A store's entries as a layer, from `Store.source`. */
export class StoreSource extends BuiltInSource {
  /** @internal */
  constructor(source: Handle) {
    super(source, undefined, "remote");
  }
}
