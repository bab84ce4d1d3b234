import type { ConfigErrorReason } from "./core-types.js";
import { ConfigError, isConfigError } from "./errors.js";
import { failureMessage, Host, isThenable, promised, RECORD, type Listener, type Task } from "./host.js";
import { addon, type Handle, type Variables } from "./native.js";
import type { OwnSource } from "./own-source.js";
import { Resolver } from "./resolver.js";
import { issuesOf, validate } from "./section.js";
import { SETTINGS_ID } from "./settings.js";
import type { Plan } from "./shape.js";
import type { Logger, Subscription } from "./types.js";
import { View } from "./view.js";

/** Configurations that must go on calling back, whether or not the program still holds them. */
const subscribed = new Set<Live>();

/** Closes a watched source when its configuration was dropped without being closed. */
const dropped = new FinalizationRegistry<OwnSource>((source) => {
  source.unwatch();
  source.close();
});

/** The host of one configuration. It runs the user's sources and secret sources, and keeps the current view. */
export class Live extends Host {
  /** These two are there once it has started. */
  view!: View;
  handle!: Handle;
  /** By their place among the load's sources. */
  readonly ownSources = new Map<number, OwnSource>();
  readonly resolver: Resolver;
  /** For the load's schema. */
  plan: Plan | undefined;
  /** What stopped the first load, if it was made here or by a user's source. The caller gets this very object. */
  loadFailure: ConfigError | undefined;
  #phase: "synchronous load" | "load" | "open" | "closed";

  constructor(variables: Variables, logger: Logger | undefined, isSynchronous: boolean) {
    super(variables, logger);
    this.resolver = new Resolver(variables);
    this.#phase = isSynchronous ? "synchronous load" : "load";
  }

  start(handle: Handle): this {
    this.handle = handle;
    this.view = new View(...addon.currentView(handle.id, undefined), this.plan);
    this.#phase = "open";
    this.send("start");
    return this;
  }

  /** Runs a command on this configuration. */
  send(name: string, ...args: unknown[]): unknown {
    return this.run(name, this.handle, ...args);
  }

  /** `args` are what the command `name` takes after the subscription's id. */
  subscribe(path: string, listener: Listener, name: string, ...args: unknown[]): Subscription {
    const id = this.addListener(listener);
    const unsubscribe = (): void => {
      this.send("unsubscribe", id);
      this.listeners.delete(id);
      if (this.listeners.size === 0) subscribed.delete(this);
    };
    try {
      const inactiveReason = this.send(name, id, ...args) as string | undefined;
      const active = inactiveReason === undefined;
      if (active && this.#phase === "open") subscribed.add(this);
      return { path, active, inactiveReason, unsubscribe, [Symbol.dispose]: unsubscribe };
    } catch (error) {
      unsubscribe();
      throw error;
    }
  }

  close(): void {
    if (this.#phase === "closed") return;
    this.#phase = "closed";
    this.listeners.clear();
    subscribed.delete(this);
    dropped.unregister(this);
    this.send("close");
    // A subclass of a built-in secret source may have a `close` too, so the core's list of tasks is not enough.
    this.resolver.close((what, thrown) => {
      this.warn(failureMessage(what, thrown, this.view.handle));
    });
  }

  protected override perform(task: Task): unknown {
    const own = ("source" in task ? this.ownSources.get(task.source) : undefined) as OwnSource;
    switch (task[RECORD]) {
      case "LoadSource":
        if (this.#phase.endsWith("load")) return this.#awaitable(own.load(), "source_unavailable", own.source.id);
        // The promise keeps a source's `changed()` from applying a change before it returns.
        return promised(() => own.load());
      case "WatchSource":
        dropped.register(this, own, this);
        return own.watch(reporterFor(new WeakRef(this), task.source));
      case "UnwatchSource":
        own.unwatch();
        return null;
      case "CloseSource":
        own.close();
        return null;
      case "ResolveSecret": {
        const secret = this.resolver.resolve(task.scheme, task.path);
        return this.#awaitable(secret, "secret_backend_unavailable", this.resolver.sources.get(task.scheme)?.id);
      }
      case "ValidateConverted":
        if (task.subscription !== SETTINGS_ID) return super.perform(task);
        return issuesOf(validate(this.plan as Plan, task.section, false));
      case "Published": {
        const { handle, version, settings } = this.view;
        this.view = new View(...addon.currentView(this.handle.id, handle.id), this.plan);
        // Only the origins of its values have changed.
        if (this.view.version === version) this.view.settings = settings;
        return null;
      }
      default:
        return super.perform(task);
    }
  }

  /** Watching must not keep a dropped configuration from being collected. */
  protected override reference(): WeakRef<Host> {
    return new WeakRef(this);
  }

  protected override failureOf(task: Task, thrown: unknown): unknown {
    if (task[RECORD] === "LoadSource" && isConfigError(thrown)) this.loadFailure = thrown;
    return super.failureOf(task, thrown);
  }

  /** Refuses a promise during a synchronous load. */
  #awaitable(given: unknown, reason: ConfigErrorReason, sourceId: string | undefined): unknown {
    if (this.#phase !== "synchronous load" || !isThenable(given)) return given;
    // Nobody will wait for it, and an unhandled rejection would end the process.
    given.then(undefined, () => undefined);
    const details = "it returned a promise, and a synchronous load cannot wait: use load or loadFrom";
    throw (this.loadFailure ??= new ConfigError({ path: "", reason, details, sourceId }));
  }
}

/** A source may outlive its configuration, so this closure is made where it cannot capture one. */
function reporterFor(reference: WeakRef<Live>, source: number): () => void {
  return () => {
    const live = reference.deref();
    live?.runInBackground("source_changed", live.handle, source);
  };
}
