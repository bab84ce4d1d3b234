import { checkBoolean, checkObject, checkString, filePath, isThenable, listOf } from "./arguments.js";
import { toJson, variablesIn, wrongType } from "./arguments.js";
import { BuiltInSource, DESCRIBE, addOffLoop, type Description } from "./built-in.js";
import { ConfigError } from "./errors.js";
import { Live } from "./live.js";
import { warnerFor, type Warn } from "./log.js";
import { addon, core, type Loader, type SourceSpec, type Variables } from "./native.js";
import { OwnSource, type Source } from "./own-source.js";
import type { EnvMap, LoadFromOptions, LoadOptions } from "./types.js";

/** One load under way: layers go in, lowest first, and a live configuration comes out. */
export class Load {
  readonly #loader: Loader;
  readonly #env: EnvMap | undefined;
  readonly #warn: Warn;
  /** By source. */
  readonly #environments: Variables[] = [];
  readonly #ownSources: OwnSource[] = [];

  constructor(options: LoadFromOptions) {
    checkObject("options", options);
    this.#env = options.env;
    this.#warn = warnerFor(options.logger);
    this.#loader = new addon.Loader(coreOptions(options));
  }

  addFiles(paths: unknown, options: LoadOptions): void {
    for (const spec of fileSpecs(paths, options)) this.#addLocal({ spec: toJson(spec), env: undefined, remote: false });
  }

  add(source: Source): Promise<void> | undefined {
    const builtIn = describe(source);
    if (builtIn?.remote) return addOffLoop(this.#loader, builtIn.spec, this.#nextEnvironment(builtIn.env));
    if (builtIn) {
      this.#addLocal(builtIn);
      return undefined;
    }
    const own = this.#nextOwn(source);
    const tree = own.load();
    if (isThenable(tree)) return this.#addAwaited(own, tree);
    this.#addTree(own, tree);
    return undefined;
  }

  addSync(source: Source): void {
    const builtIn = describe(source);
    if (builtIn?.remote) throw cannotWait(source, "it is remote");
    if (builtIn) {
      this.#addLocal(builtIn);
      return;
    }
    const own = this.#nextOwn(source);
    const tree = own.load();
    if (isThenable(tree)) {
      // Nobody will wait for it, and an unhandled rejection would end the process.
      tree.then(undefined, () => undefined);
      throw cannotWait(source, "its load() returned a promise");
    }
    this.#addTree(own, tree);
  }

  finish(): Live {
    const [engine, warnings] = core(() => this.#loader.finish());
    for (const warning of warnings) this.#warn(warning);
    return new Live(engine, this.#environments, this.#ownSources, this.#warn);
  }

  /** Frees the layers of a failed load at once: the garbage collector does not know their size. */
  close(): void {
    this.#loader.discard();
  }

  #nextEnvironment(env?: EnvMap): Variables {
    const variables = variablesIn(env ?? this.#env);
    this.#environments.push(variables);
    return variables;
  }

  #nextOwn(source: Source): OwnSource {
    const own = new OwnSource(source, this.#environments.length);
    this.#ownSources.push(own);
    return own;
  }

  #addLocal({ spec, env }: Description): void {
    core(() => {
      this.#loader.add(spec, this.#nextEnvironment(env));
    });
  }

  async #addAwaited(own: OwnSource, tree: PromiseLike<unknown>): Promise<void> {
    this.#addTree(own, await tree);
  }

  #addTree(own: OwnSource, tree: unknown): void {
    core(() => {
      this.#loader.addTree(own.wrap(tree), own.interpolate, own.watchable, this.#nextEnvironment());
    });
  }
}

/** Checks a source, and describes it if the core can read it. */
function describe(source: Source): Description | undefined {
  checkObject("a source", source);
  checkString("a source's id", source.id);
  if (typeof source.load !== "function") throw new TypeError("a source must have a load method");
  return source instanceof BuiltInSource ? source[DESCRIBE]() : undefined;
}

function cannotWait(source: Source, why: string): ConfigError {
  const details = `${why}, and loadFromSync cannot wait: use loadFrom`;
  return new ConfigError({ path: "", reason: "source_unavailable", details, sourceId: source.id });
}

function coreOptions({ watch, looseKeys = false, exactKeys = [], frozen = [] }: LoadFromOptions): string {
  const paths = (name: string, list: unknown): string[] =>
    listOf(name, list, (path) => checkString(`a path in ${name}`, path));
  return toJson({
    watch: watch === undefined ? null : checkBoolean("watch", watch),
    loose_keys: checkBoolean("looseKeys", looseKeys),
    exact_keys: paths("exactKeys", exactKeys),
    frozen: paths("frozen", frozen),
  });
}

function fileSpecs(paths: unknown, options: LoadOptions): SourceSpec[] {
  const interpolate = checkBoolean("interpolate", options.interpolate ?? true);
  if (Array.isArray(paths)) {
    return Array.from(paths, (path) => ({ kind: "file", path: filePath(path), format: null, interpolate }));
  }
  const names: unknown = options.dagstackEnv === null ? "" : (options.dagstackEnv ?? null);
  if (names !== null && typeof names !== "string") {
    throw wrongType("dagstackEnv", "a string or null", names);
  }
  return [{ kind: "layered", path: filePath(paths), dagstack_env: names, interpolate }];
}
