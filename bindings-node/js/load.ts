import { checkBoolean, checkObject, checkString, filePath, lookupIn, wrongType } from "./arguments.js";
import { ConfigError } from "./errors.js";
import { addon, core, type SourceSpec } from "./native.js";
import { ADD_TO, addTree, specText, type ConfigSource, type SyncConfigSource } from "./sources.js";
import type { InMemorySource } from "./sources.js";
import type { EnvMap, LoadFromOptions, LoadOptions, Logger } from "./types.js";
import { View } from "./view.js";

type Source = ConfigSource | SyncConfigSource;

/** One load under way: layers go in, lowest first, and a view comes out. */
export class Load {
  readonly #loader = new addon.Loader();
  readonly #env: EnvMap | undefined;
  readonly #logger: Logger | undefined;

  constructor(options: LoadFromOptions) {
    checkObject("options", options);
    this.#env = options.env;
    this.#logger = options.logger;
    if (this.#logger !== undefined && typeof this.#logger.warn !== "function") {
      throw new TypeError("logger must have a warn method");
    }
  }

  addFiles(paths: unknown, options: LoadOptions): void {
    const lookup = lookupIn(this.#env);
    for (const spec of fileSpecs(paths, options)) {
      core(() => {
        this.#loader.add(specText(spec), lookup);
      });
    }
  }

  add(source: Source): Promise<void> | undefined {
    return this.#addBuiltIn(source) ? undefined : this.#addAwaited(source);
  }

  async #addAwaited(source: Source): Promise<void> {
    let tree: unknown;
    try {
      tree = await source.load();
    } catch (thrown) {
      sourceFailed(source, thrown);
    }
    this.#addTree(source, tree);
  }

  addSync(source: Source): void {
    if (this.#addBuiltIn(source)) return;
    let tree: unknown;
    try {
      tree = source.load();
    } catch (thrown) {
      sourceFailed(source, thrown);
    }
    if (typeof (tree as { then?: unknown } | null | undefined)?.then === "function") {
      // Nobody will wait for it, and an unhandled rejection would end the process.
      Promise.resolve(tree).catch(() => undefined);
      throw new ConfigError({
        path: "",
        reason: "source_unavailable",
        details: "its load() returned a promise, which loadFromSync cannot wait for: use loadFrom",
        sourceId: source.id,
      });
    }
    this.#addTree(source, tree);
  }

  finish(): View {
    let warnings: string[] = [];
    const view = new View((owner) => {
      const finished = this.#loader.finish(owner);
      warnings = finished[1];
      return finished[0];
    });
    for (const warning of warnings) {
      if (this.#logger) this.#logger.warn(warning);
      else process.emitWarning(warning, "DagstackConfigWarning");
    }
    return view;
  }

  /** Frees the layers of a failed load at once: the garbage collector does not know their size. */
  close(): void {
    this.#loader.discard();
  }

  #addBuiltIn(source: Source): boolean {
    checkObject("a source", source);
    checkString("a source's id", source.id);
    if (typeof source.load !== "function") throw new TypeError("a source must have a load method");
    const builtIn = source as Partial<InMemorySource>;
    return core(() => builtIn[ADD_TO]?.(this.#loader, this.#env) ?? false);
  }

  #addTree(source: Source, tree: unknown): void {
    core(() => {
      addTree(this.#loader, source, tree, this.#env);
    });
  }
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

/** The thrown error is not kept as a cause: it may hold a credential that the core would mask. */
function sourceFailed(source: Source, thrown: unknown): never {
  if (thrown instanceof ConfigError) throw thrown;
  const message = (thrown as { message?: unknown } | null | undefined)?.message ?? thrown;
  const text = typeof message === "string" ? message : "load() threw a value with no message";
  return core(() => addon.sourceFailure(source.id, text));
}
