// The entry point `@dagstack/config/openfeature`. It is the only code that needs the OpenFeature SDK.
import { OpenFeatureEventEmitter, ProviderEvents } from "@openfeature/server-sdk";
import type { EvaluationContext, FlagMetadata, JsonValue, Provider, ResolutionDetails } from "@openfeature/server-sdk";
import type { Config, Flags, Subscription } from "./index.js";

/** Options of {@link DagstackProvider}. */
export interface DagstackProviderOptions {
  /** The section that holds the flags. Default: `flags`. */
  path?: string | undefined;
}

/**
 * An OpenFeature provider. It evaluates flags, with the targeting key as the customer id. A string, a number or an
 * object that is no flag is read from the configuration by path.
 */
export class DagstackProvider implements Provider {
  /** Names the provider to the SDK. */
  readonly metadata = { name: "dagstack-config" } as const;
  /** The SDK that it is for. */
  readonly runsOn = "server";
  /** Emits one configuration-changed event for each change, and stale and ready as a source fails and recovers. */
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
    this.#subscription ??= this.#flags.subscribeProvider((event, flagsChanged, message) => {
      if (flagsChanged !== undefined) this.events.emit(ProviderEvents.ConfigurationChanged, { flagsChanged });
      else if (event === "PROVIDER_STALE") this.events.emit(ProviderEvents.Stale, { message: message ?? "" });
      else this.events.emit(ProviderEvents.Ready);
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
    context: EvaluationContext = {},
  ): Promise<ResolutionDetails<boolean>> {
    return this.#resolve("boolean", key, fallback, context);
  }

  /** The flag `key`, or the string at that path. */
  resolveStringEvaluation(
    key: string,
    fallback: string,
    context: EvaluationContext = {},
  ): Promise<ResolutionDetails<string>> {
    return this.#resolve("string", key, fallback, context);
  }

  /** The flag `key`, or the number at that path. */
  resolveNumberEvaluation(
    key: string,
    fallback: number,
    context: EvaluationContext = {},
  ): Promise<ResolutionDetails<number>> {
    return this.#resolve("float", key, fallback, context);
  }

  /** The flag `key`, or the map or list at that path. */
  resolveObjectEvaluation<T extends JsonValue>(
    key: string,
    fallback: T,
    context: EvaluationContext = {},
  ): Promise<ResolutionDetails<T>> {
    return this.#resolve("object", key, fallback, context);
  }

  // eslint-disable-next-line @typescript-eslint/require-await -- failures must be rejections
  async #resolve<T>(kind: string, key: string, fallback: T, context: EvaluationContext): Promise<ResolutionDetails<T>> {
    const resolution = this.#flags.resolveForProvider(kind, key, context) as Resolution<T>;
    const { value = fallback, reason, variant, metadata: flagMetadata, errorCode, errorMessage } = resolution;
    if (errorCode !== undefined) return { value, reason, errorCode, errorMessage };
    return variant === undefined ? { value, reason, flagMetadata } : { value, variant, reason, flagMetadata };
  }
}

/** What the core answers. */
type Resolution<T> = Omit<ResolutionDetails<T>, "value"> & { value: T | undefined; metadata: FlagMetadata };
