import { checkArray, checkBoolean, checkObject, checkOptions, checkString, filePath, isThenable } from "./arguments.js";
import { listOf, toJson, variablesIn, wrongType } from "./arguments.js";
import { BuiltInSource, DESCRIBE, addOffLoop, type Description } from "./built-in.js";
import { ConfigError } from "./errors.js";
import { Live } from "./live.js";
import { warnerFor, type Warn } from "./log.js";
import { addon, core, type Loader, type Owner, type SourceSpec, type Variables, type Wanted } from "./native.js";
import { OwnSource, type Source } from "./own-source.js";
import { Resolver, type AnySecretSource } from "./resolver.js";
import type { EnvMap, LoadFromOptions, LoadOptions } from "./types.js";

const COMMON_OPTIONS = ["env", "secretSources", "logger", "watch", "looseKeys", "exactKeys", "frozen", "maskedKeys"];
/** By what a load starts from. */
const OPTIONS = {
  sources: COMMON_OPTIONS,
  paths: [...COMMON_OPTIONS, "sources"],
  path: [...COMMON_OPTIONS, "sources", "dagstackEnv"],
};

/** One load under way: layers go in, lowest first, and a live configuration comes out. */
export class Load {
  readonly #loader: Loader;
  readonly #env: EnvMap | undefined;
  readonly #warn: Warn;
  readonly #resolver: Resolver;
  #isFinished = false;
  /** By source. */
  readonly #environments: Variables[] = [];
  readonly #ownSources: OwnSource[] = [];

  constructor(options: LoadFromOptions, from: keyof typeof OPTIONS = "sources") {
    checkOptions("options", options, OPTIONS[from]);
    this.#env = options.env;
    this.#warn = warnerFor(options.logger);
    this.#loader = new addon.Loader(coreOptions(options));
    this.#resolver = new Resolver(variablesIn(this.#env));
    listOf("secretSources", options.secretSources ?? [], (source) => {
      this.#resolver.register(this.#loader, source as AnySecretSource);
    });
  }

  addFiles(paths: unknown, options: LoadOptions): void {
    for (const spec of fileSpecs(paths, options)) this.#addLocal({ spec: toJson(spec), env: undefined, remote: false });
  }

  /** Gives a promise only if a source must be waited for, so that built-in ones see the state at the call. */
  addAll(sources: readonly (Source | AnySecretSource)[]): Promise<void> | undefined {
    checkArray("sources", sources);
    for (const [index, source] of sources.entries()) {
      const pending = this.#add(source);
      if (!pending) continue;
      const rest = sources.slice(index + 1);
      return pending.then(() => this.addAll(rest));
    }
    return undefined;
  }

  addAllSync(sources: readonly (Source | AnySecretSource)[]): void {
    checkArray("sources", sources);
    for (const source of sources) this.#addSync(source);
  }

  #add(source: Source | AnySecretSource): Promise<void> | undefined {
    if (isSecretSource(source)) {
      this.#resolver.register(this.#loader, source);
      return undefined;
    }
    const builtIn = describe(source);
    if (builtIn?.remote) return addOffLoop(this.#loader, builtIn, this.#nextEnvironment(builtIn.env));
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

  #addSync(source: Source | AnySecretSource): void {
    if (isSecretSource(source)) {
      this.#resolver.register(this.#loader, source);
      return;
    }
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

  async finish(): Promise<Live> {
    for (let wanted = null; (wanted = this.#wanted(wanted)); ) await this.#resolver.fetch(wanted);
    const engine = this.#merge();
    const writing = addon.writeCaches(engine.handle);
    if (writing) for (const warning of await writing) this.#warn(warning);
    return this.#start(engine);
  }

  finishSync(): Live {
    for (let wanted = null; (wanted = this.#wanted(wanted)); ) {
      const sourceId = this.#resolver.fetchSync(wanted);
      if (sourceId === undefined) continue;
      const details = "its secrets must be waited for, which a synchronous load cannot do: use load or loadFrom";
      throw new ConfigError({ path: "", reason: "secret_backend_unavailable", details, sourceId });
    }
    return this.#start(this.#merge());
  }

  /** Frees the layers of a failed load at once: the garbage collector does not know their size. */
  close(): void {
    if (this.#isFinished) return;
    this.#loader.discard();
    this.#resolver.abort();
  }

  #wanted(answered: Wanted | null): Wanted | null {
    return core(() => this.#loader.wantedSecrets(this.#resolver.variables, answered));
  }

  #merge(): Owner {
    const [engine, warnings] = core(() => this.#loader.finish());
    this.#isFinished = true;
    for (const warning of warnings) this.#warn(warning);
    return engine;
  }

  #start(engine: Owner): Live {
    return new Live(engine, this.#environments, this.#ownSources, this.#resolver, this.#warn);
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
      const { interpolate, watchable } = own;
      this.#loader.addTree(own.wrap(tree), own.isInMemory(tree), interpolate, watchable, this.#nextEnvironment());
    });
  }
}

function isSecretSource(source: Source | AnySecretSource): source is AnySecretSource {
  checkObject("a source", source);
  return "resolve" in source && !("load" in source);
}

/** Checks a source, and describes it if the core can read it. */
function describe(source: Source): Description | undefined {
  checkString("a source's id", source.id);
  if (typeof source.load !== "function") throw new TypeError("a source must have a load method");
  return source instanceof BuiltInSource ? source[DESCRIBE]() : undefined;
}

function cannotWait(source: Source, why: string): ConfigError {
  const details = `${why}, and a synchronous load cannot wait: use load or loadFrom`;
  return new ConfigError({ path: "", reason: "source_unavailable", details, sourceId: source.id });
}

function coreOptions({ watch, looseKeys = false, exactKeys = [], frozen = [], maskedKeys = [] }: LoadFromOptions): string {
  const paths = (name: string, list: unknown): string[] =>
    listOf(name, list, (path) => checkString(`a path in ${name}`, path));
  return toJson({
    watch: watch === undefined ? null : checkBoolean("watch", watch),
    loose_keys: checkBoolean("looseKeys", looseKeys),
    exact_keys: paths("exactKeys", exactKeys),
    frozen: paths("frozen", frozen),
    masked_keys: paths("maskedKeys", maskedKeys),
  });
}

function fileSpecs(paths: unknown, options: LoadOptions): SourceSpec[] {
  if (Array.isArray(paths)) {
    return Array.from(paths, (path) => ({ kind: "file", path: filePath(path), format: null, interpolate: true }));
  }
  // The env option replaces the process's variables, but one that leaves DAGSTACK_ENV out does not hide it.
  const inherited = options.env && options.env.DAGSTACK_ENV === undefined ? process.env.DAGSTACK_ENV : undefined;
  const names: unknown = options.dagstackEnv === null ? "" : (options.dagstackEnv ?? inherited ?? null);
  if (names !== null && typeof names !== "string") {
    throw wrongType("dagstackEnv", "a string or null", names);
  }
  return [{ kind: "layered", path: filePath(paths), dagstack_env: names, interpolate: true }];
}
