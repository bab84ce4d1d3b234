import { variablesIn } from "./arguments.js";
import { failureMessage, type Warn } from "./log.js";
import { addon } from "./native.js";
import { answerTo, native, recordOf, type Listening } from "./store-native.js";
import type { StoreEvent, StoreSubscription } from "./store-types.js";
import type { EnvMap } from "./types.js";

/** Gives one callback its events, in order and one at a time. */
export class Delivery implements StoreSubscription {
  readonly #listening: Listening;
  readonly #callback: (event: StoreEvent) => unknown;
  readonly #env: EnvMap | undefined;
  readonly #warn: Warn;
  readonly #all: Set<Delivery>;
  #isWoken = false;
  #isDraining = false;

  constructor(
    listening: Listening,
    callback: (event: StoreEvent) => unknown,
    env: EnvMap | undefined,
    warn: Warn,
    all: Set<Delivery>,
  ) {
    this.#listening = listening;
    this.#callback = callback;
    this.#env = env;
    this.#warn = warn;
    this.#all = all.add(this);
    native.wakeForEvents(listening, () => {
      this.#isWoken = true;
      if (!this.#isDraining) void this.#drain();
    });
  }

  unsubscribe(): void {
    if (this.#all.delete(this)) void native.stopListening(this.#listening);
  }

  [Symbol.dispose](): void {
    this.unsubscribe();
  }

  async #drain(): Promise<void> {
    this.#isDraining = true;
    while (this.#isWoken && this.#all.has(this)) {
      this.#isWoken = false;
      let event: StoreEvent | undefined;
      try {
        const fields = await answerTo(() => native.takeStoreEvent(this.#listening, variablesIn(this.#env)));
        if (fields === null || !this.#all.has(this)) continue;
        this.#isWoken = true;
        await this.#callback((event = recordOf(fields) as StoreEvent));
      } catch (thrown) {
        this.#warn(failureMessage("a store subscription's callback", thrown, (text) => withoutValues(text, event)));
      }
    }
    this.#isDraining = false;
  }
}

function withoutValues(text: string, event: StoreEvent | undefined): string {
  return addon.scrubValues(text, event ? [event.oldValue, event.newValue] : []);
}
