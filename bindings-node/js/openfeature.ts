// The entry point `@dagstack/config/openfeature`. It is the only code that needs the OpenFeature SDK.
import { OpenFeatureEventEmitter, ProviderEvents } from "@openfeature/server-sdk";
import type { EvaluationContext, JsonValue, Provider, ResolutionDetails } from "@openfeature/server-sdk";
import type { Config, Flags, Subscription } from "./index.js";

/** Options of {@link DagstackProvider}. */
export interface DagstackProviderOptions {
  /** The section that holds the flags. Default: `flags`. */
  path?: string | undefined;
}

/**
 * An OpenFeature provider. Booleans are flags, with the targeting key as the customer id. Strings, numbers and
 * objects are read from the configuration by path.
 */
export class DagstackProvider implements Provider {
  /** Names the provider to the SDK. */
  readonly metadata = { name: "dagstack-config" } as const;
  /** The SDK that it is for. */
  readonly runsOn = "server";
  /** Emits one configuration-changed event for each change. */
  readonly events = new OpenFeatureEventEmitter();
  readonly #flags: Flags;
  #subscription: Subscription | undefined;

  constructor(config: Config, options: DagstackProviderOptions = {}) {
    const unknown = Object.keys(options).find((key) => key !== "path");
    if (unknown !== undefined) throw new TypeError(`options has no '${unknown}'; it takes path`);
    this.#flags = config.flags(options.path);
  }

  /** Called by the SDK. */
  // eslint-disable-next-line @typescript-eslint/require-await -- the SDK reports only a rejection as PROVIDER_ERROR
  async initialize(): Promise<void> {
    this.#subscription ??= this.#flags.subscribeProvider((flagsChanged) => {
      this.events.emit(ProviderEvents.ConfigurationChanged, { flagsChanged });
    });
  }

  /** Called by the SDK. The configuration stays open. */
  onClose(): Promise<void> {
    this.#subscription?.unsubscribe();
    this.#subscription = undefined;
    return Promise.resolve();
  }

  /** The flag `key`. Its own reason and the version are in `flagMetadata`. */
  resolveBooleanEvaluation(
    key: string,
    fallback: boolean,
    { targetingKey }: EvaluationContext,
  ): Promise<ResolutionDetails<boolean>> {
    return detailsOf(fallback, () => this.#flags.resolveForProvider("boolean", key, targetingKey));
  }

  /** The string at `path`. */
  resolveStringEvaluation(path: string, fallback: string): Promise<ResolutionDetails<string>> {
    return detailsOf(fallback, () => this.#flags.resolveForProvider("string", path));
  }

  /** The number at `path`. */
  resolveNumberEvaluation(path: string, fallback: number): Promise<ResolutionDetails<number>> {
    return detailsOf(fallback, () => this.#flags.resolveForProvider("float", path));
  }

  /** The map or list at `path`. */
  resolveObjectEvaluation<T extends JsonValue>(path: string, fallback: T): Promise<ResolutionDetails<T>> {
    return detailsOf(fallback, () => this.#flags.resolveForProvider("object", path));
  }
}

/** What the core answers. Its last two fields belong in the metadata. */
type Resolution<T> = ResolutionDetails<T> & { flagReason: string | undefined; version: number };

// eslint-disable-next-line @typescript-eslint/require-await -- failures must be rejections
async function detailsOf<T>(fallback: T, resolve: () => unknown): Promise<ResolutionDetails<T>> {
  const { value, reason, variant, flagReason, version, errorCode, errorMessage } = resolve() as Resolution<T>;
  if (errorCode !== undefined) return { value: fallback, reason, errorCode, errorMessage };
  if (flagReason === undefined) return { value, reason, flagMetadata: { version } };
  return { value, variant, reason, flagMetadata: { reason: flagReason, version } };
}
