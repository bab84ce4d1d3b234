import { isThenable } from "./arguments.js";
import type { Listener } from "./listener.js";
import { failureMessage, type Warn } from "./log.js";
import { addon, core } from "./native.js";
import type { Handle, Hooks, Notice, Owner, Variables, Wanted } from "./native.js";
import type { OwnSource, Watcher } from "./own-source.js";
import type { Resolver } from "./resolver.js";
import type { Subscription } from "./types.js";
import { View } from "./view.js";

const NO_SUBSCRIPTION = 0;

/** Configurations that must go on calling back, whether or not the program still holds them. */
const subscribed = new Set<Live>();

/** Ends the watches of users' sources when their configuration was dropped without being closed. */
const dropped = new FinalizationRegistry<() => void>((closeSources) => {
  closeSources();
});

/** Drives the core's engine: runs its validators and users' sources, fetches secrets and delivers events. */
export class Live implements Watcher {
  view: View;
  readonly hooks: Hooks;
  readonly #owner: Owner;
  readonly #ownSources: readonly OwnSource[];
  readonly #resolver: Resolver;
  readonly #warn: Warn;
  readonly #listeners = new Map<number, Listener>();
  #lastId = NO_SUBSCRIPTION;
  #isClosed = false;

  constructor(
    owner: Owner,
    environments: readonly Variables[],
    ownSources: readonly OwnSource[],
    resolver: Resolver,
    warn: Warn,
  ) {
    this.#owner = owner;
    this.#ownSources = ownSources;
    this.#resolver = resolver;
    this.#warn = warn;
    this.view = new View(...addon.currentView(this.engine, undefined));
    this.hooks = {
      handle: this.engine,
      environments,
      secretVariables: resolver.variables,
      check: (id, section) => this.#listeners.get(id)?.section?.check(section) ?? [],
      notify: (...notice) => {
        this.#notify(notice);
      },
    };
    addon.start(this.hooks);
  }

  get engine(): Handle {
    return this.#owner.handle;
  }

  async reload(): Promise<void> {
    for (const source of this.#ownSources) source.beginReload();
    const fetched = await addon.fetch(this.engine);
    await Promise.all(this.#ownSources.map((source) => source.reloadInto(this.engine, fetched)));
    const attempt = (answered: Wanted | null): Wanted | null =>
      core(() => addon.tryReload(this.hooks, fetched, answered));
    for (let wanted = null; (wanted = attempt(wanted)); ) await this.#resolver.fetch(wanted);
  }

  async refreshSecrets(): Promise<void> {
    const wanted = core(() => addon.secretsInUse(this.hooks));
    await this.#resolver.fetch(wanted);
    core(() => {
      addon.applySecrets(this.hooks, wanted);
    });
  }

  applyWatched(): void {
    try {
      addon.applyWatched(this.hooks);
    } catch (thrown) {
      this.#warn(failureMessage("applying a change", thrown));
    }
  }

  subscribe(listener: Listener): Subscription {
    const id = ++this.#lastId;
    const unsubscribe = (): void => {
      addon.unsubscribe(this.engine, id);
      this.#listeners.delete(id);
      if (this.#listeners.size === 0) subscribed.delete(this);
    };
    this.#listeners.set(id, listener);
    try {
      const { path, section } = listener;
      const inactiveReason = core(() => addon.subscribe(this.hooks, id, path, section?.shape));
      const active = inactiveReason === undefined;
      if (active && !this.#isClosed) subscribed.add(this);
      return { path, active, inactiveReason, unsubscribe, [Symbol.dispose]: unsubscribe };
    } catch (error) {
      unsubscribe();
      throw error;
    }
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    addon.close(this.engine);
    this.#listeners.clear();
    subscribed.delete(this);
    dropped.unregister(this);
    for (const source of this.#ownSources) source.close(this.#warn);
    this.#resolver.close((what, thrown) => {
      this.#warn(failureMessage(what, thrown, (text) => addon.scrub(this.engine, NO_SUBSCRIPTION, text)));
    });
  }

  #notify(notice: Notice): void {
    switch (notice[0]) {
      case "warning":
        this.#warn(notice[1]);
        break;
      case "published":
        this.view = new View(...addon.currentView(this.engine, this.view.handle));
        break;
      case "deliver":
        queueMicrotask(() => void this.#deliver(notice[1]));
        break;
      case "startWaiting":
        addon.setWaker(this.engine, wakerOf(new WeakRef(this)));
        break;
      case "resolveSecrets":
        queueMicrotask(() => void this.#resolveWanted());
        break;
      case "watchOwnSources":
        this.#watchOwnSources();
    }
  }

  /** Asks the user's secret sources for what has expired, or what a watched change needs. */
  async #resolveWanted(): Promise<void> {
    const wanted = addon.takeWanted(this.engine);
    if (wanted === null) return;
    await this.#resolver.fetchOwn(wanted);
    addon.offerSecrets(this.engine, wanted);
    this.applyWatched();
  }

  #watchOwnSources(): void {
    const watchable = this.#ownSources.filter((source) => source.watchable);
    if (watchable.length > 0) dropped.register(this, closerOf(watchable, this.#warn), this);
    for (const source of watchable) source.watch(new WeakRef(this));
  }

  /** The engine asks for one such run at a time for each subscription. */
  async #deliver(id: number): Promise<void> {
    const listener = this.#listeners.get(id);
    if (listener === undefined) return;
    const logFailure = (thrown: unknown): void => {
      const scrub = (text: string): string => addon.scrub(this.engine, id, text);
      this.#warn(failureMessage(`the callback for '${listener.path}'`, thrown, scrub));
    };
    for (let event; (event = core(() => addon.nextEvent(this.engine, id))); ) {
      try {
        const call = listener.prepare(event);
        const result = this.#listeners.has(id) ? call() : undefined;
        if (isThenable(result)) await result;
      } catch (thrown) {
        logFailure(thrown);
      }
    }
  }
}

// These two closures outlive a configuration, so they are made where they cannot capture it.

function wakerOf(live: WeakRef<Live>): () => void {
  return () => live.deref()?.applyWatched();
}

function closerOf(sources: readonly OwnSource[], warn: Warn): () => void {
  return () => {
    for (const source of sources) source.close(warn);
  };
}
