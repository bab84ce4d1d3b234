// The entry point `@dagstack/config/openfeature`. It is the only code that needs the OpenFeature SDK.
import { ErrorCode, OpenFeatureEventEmitter, ProviderEvents, StandardResolutionReasons } from "@openfeature/server-sdk";
import type { EvaluationContext, JsonValue, Provider, ResolutionDetails } from "@openfeature/server-sdk";
import { ConfigError, type Config, type Flags, type Subscription } from "./index.js";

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
  /** Emits one configuration-changed event for each run of changes. */
  readonly events = new OpenFeatureEventEmitter();
  readonly #config: Config;
  readonly #flags: Flags;
  readonly #changed = new Set<string>();
  #subscription: Subscription | undefined;

  constructor(config: Config, options: DagstackProviderOptions = {}) {
    const unknown = Object.keys(options).find((key) => key !== "path");
    if (unknown !== undefined) throw new TypeError(`options has no '${unknown}'; it takes path`);
    this.#config = config;
    this.#flags = config.flags(options.path);
  }

  /** Called by the SDK. */
  // eslint-disable-next-line @typescript-eslint/require-await -- the SDK reports only a rejection as PROVIDER_ERROR
  async initialize(): Promise<void> {
    this.#subscription ??= this.#config.onChange("", ({ path }) => {
      this.#note(path);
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
    return resolution(fallback, () => {
      if (typeof (targetingKey ?? "") !== "string") {
        return failure(fallback, ErrorCode.INVALID_CONTEXT, "the targeting key must be a string");
      }
      const { value, reason, version } = this.#flags.evaluate(key, targetingKey);
      const variant = value ? "on" : "off";
      return { value, variant, reason: this.#flags.openFeatureReason(reason), flagMetadata: { reason, version } };
    });
  }

  /** The string at `path`. */
  resolveStringEvaluation(path: string, fallback: string): Promise<ResolutionDetails<string>> {
    return this.#setting(path, fallback, () => this.#static(this.#config.getString(path)));
  }

  /** The number at `path`. */
  resolveNumberEvaluation(path: string, fallback: number): Promise<ResolutionDetails<number>> {
    return this.#setting(path, fallback, () => this.#static(this.#config.getNumber(path)));
  }

  /** The map or list at `path`. */
  resolveObjectEvaluation<T extends JsonValue>(path: string, fallback: T): Promise<ResolutionDetails<T>> {
    return this.#setting(path, fallback, () => {
      const value = this.#config.get(path);
      if (typeof value === "object" && value !== null) return this.#static(value as T);
      return failure(fallback, ErrorCode.TYPE_MISMATCH, `the value at '${path}' is not a map or a list`);
    });
  }

  async #setting<T>(path: string, fallback: T, read: () => ResolutionDetails<T>): Promise<ResolutionDetails<T>> {
    const details = await resolution(fallback, read);
    if (details.errorCode !== ErrorCode.FLAG_NOT_FOUND) return details;
    if ((await this.resolveBooleanEvaluation(path, false, {})).errorCode) return details;
    return failure(fallback, ErrorCode.TYPE_MISMATCH, `'${path}' is a flag, and so a boolean`);
  }

  #static<T>(value: T): ResolutionDetails<T> {
    return { value, reason: StandardResolutionReasons.STATIC, flagMetadata: { version: this.#config.version } };
  }

  /** A change's leaves are delivered in one run, so a microtask comes after the last of them. */
  #note(path: string): void {
    if (this.#changed.size === 0) {
      queueMicrotask(() => {
        const flagsChanged = [...this.#changed];
        this.#changed.clear();
        this.events.emit(ProviderEvents.ConfigurationChanged, { flagsChanged });
      });
    }
    this.#changed.add(this.#flags.changedKey(path));
  }
}

function failure<T>(value: T, errorCode: ErrorCode, errorMessage: string): ResolutionDetails<T> {
  return { value, reason: StandardResolutionReasons.ERROR, errorCode, errorMessage };
}

const ERROR_CODES: Partial<Record<ConfigError["reason"], ErrorCode>> = {
  missing: ErrorCode.FLAG_NOT_FOUND,
  type_mismatch: ErrorCode.TYPE_MISMATCH,
  parse_error: ErrorCode.PARSE_ERROR,
};

// eslint-disable-next-line @typescript-eslint/require-await -- failures must be rejections
async function resolution<T>(fallback: T, read: () => ResolutionDetails<T>): Promise<ResolutionDetails<T>> {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return failure(fallback, ERROR_CODES[error.reason] ?? ErrorCode.GENERAL, error.message);
  }
}
