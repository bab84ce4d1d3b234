// The sources that the core reads. Each is a description for it, and prints only its id.
import { checkBoolean, checkObject, checkString, filePath, listOf, toJson, variablesIn } from "./arguments.js";
import { addon, core, errorOf, type Loader, type SourceSpec, type Variables } from "./native.js";
import { substitutedTrees, type ConfigSource } from "./sources.js";
import type { ConfigTree, DirectorySourceOptions, EnvMap, EnvSourceOptions, FileSourceOptions } from "./types.js";

/** @internal */
export interface Description {
  /** A `SourceSpec`, as JSON. */
  readonly spec: string;
  readonly env: EnvMap | undefined;
  /** Whether reading it waits for a network, and so must happen off the event loop. */
  readonly remote: boolean;
}

/**
 * The method that describes a built-in source to a load. It gives nothing if `load` or `id` was
 * replaced, which makes the source a user's own.
 * @internal
 */
export const DESCRIBE = Symbol("describe");

/** @internal */
export async function addOffLoop(loader: Loader, spec: string, variables: Variables): Promise<void> {
  const failure = await loader.addOffLoop(spec, variables);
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
  readonly #ownId: string;

  protected constructor(spec: SourceSpec, env: EnvMap | undefined, place: "local" | "remote") {
    this.id = this.#ownId = addon.sourceId(toJson(spec));
    this.interpolate = spec.interpolate ?? false;
    this.#spec = spec;
    this.#env = env;
    this.#remote = place === "remote";
  }

  /** Reads this source alone. The tree is already substituted, and no load substitutes it again. */
  async load(): Promise<ConfigTree> {
    const loader = new addon.Loader("{}");
    const { spec, env, remote } = this.#description();
    if (remote) await addOffLoop(loader, spec, variablesIn(env));
    const tree = core(() => {
      if (!remote) loader.add(spec, variablesIn(env));
      return loader.finishTree();
    });
    // A variable's text is never substituted.
    if (this.interpolate || !("interpolate" in this.#spec)) substitutedTrees.add(tree as object);
    return tree;
  }

  /** @internal */
  [DESCRIBE](): Description | undefined {
    return this.load === BuiltInSource.prototype.load && this.id === this.#ownId ? this.#description() : undefined;
  }

  #description(): Description {
    const spec = "interpolate" in this.#spec ? { ...this.#spec, interpolate: this.interpolate } : this.#spec;
    return { spec: toJson(spec), env: this.#env, remote: this.#remote };
  }
}

function interpolateOption(options: FileSourceOptions): boolean {
  checkObject("options", options);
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
      interpolate: interpolateOption(options),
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
    checkObject("options", options);
    super({ kind: "env", prefix: checkString("prefix", prefix) }, options.env, "local");
  }
}
