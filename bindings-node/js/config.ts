import { checkArray } from "./arguments.js";
import { Load } from "./load.js";
import { Reader } from "./reader.js";
import type { ConfigSource, SyncConfigSource } from "./sources.js";
import type { LoadFromOptions, LoadOptions } from "./types.js";

/** A loaded configuration: its layers merged, and every call of {@link Reader} over the result. */
export class Config extends Reader {
  private constructor(internal: unknown) {
    super(internal);
  }

  /**
   * Loads a file, then its `.local` and `.<DAGSTACK_ENV>` neighbours where they exist. Given a list,
   * loads exactly those files, lowest priority first. Files are read on the calling thread.
   */
  // eslint-disable-next-line @typescript-eslint/require-await -- failures must be rejections
  static async load(path: string | URL | readonly (string | URL)[], options?: LoadOptions): Promise<Config> {
    return Config.loadSync(path, options);
  }

  /** {@link Config.load} without a promise. */
  static loadSync(path: string | URL | readonly (string | URL)[], options: LoadOptions = {}): Config {
    const load = new Load(options);
    try {
      load.addFiles(path, options);
      return new Config({ view: load.finish() });
    } finally {
      load.close();
    }
  }

  /** Loads exactly these sources, one after another, lowest priority first. */
  static async loadFrom(
    sources: readonly (ConfigSource | SyncConfigSource)[],
    options: LoadFromOptions = {},
  ): Promise<Config> {
    checkArray("sources", sources);
    const load = new Load(options);
    try {
      for (const source of [...sources]) {
        // Waiting only when a source needs it lets built-in ones see the state at the call.
        const pending = load.add(source);
        if (pending) await pending;
      }
      return new Config({ view: load.finish() });
    } finally {
      load.close();
    }
  }

  /**
   * {@link Config.loadFrom} without a promise. It takes the built-in sources, and any other whose
   * `load` returns the tree itself; one that returns a promise is `source_unavailable`.
   */
  static loadFromSync(sources: readonly (ConfigSource | SyncConfigSource)[], options: LoadFromOptions = {}): Config {
    checkArray("sources", sources);
    const load = new Load(options);
    try {
      for (const source of sources) load.addSync(source);
      return new Config({ view: load.finish() });
    } finally {
      load.close();
    }
  }
}
