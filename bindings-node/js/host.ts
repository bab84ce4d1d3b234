// The event loop's side of the core's protocol. The core decides the order of everything, and a host runs its tasks.
import { addon, Failure, Handle, textOf, unlessTerminated, type Variables } from "./native.js";
import type { ConfigValue, Logger } from "./types.js";

/** The property that holds the name of one of the core's records. */
export const RECORD = Symbol("record");

/** One thing that the core asks for. `core/host/src/task.rs` describes each, and its outcome. */
export type Task =
  | { [RECORD]: "LoadSource" | "WatchSource" | "UnwatchSource" | "CloseSource"; source: number }
  | { [RECORD]: "ResolveSecret"; scheme: string; path: string }
  | { [RECORD]: "CloseSecretSource"; scheme: string }
  | { [RECORD]: "ValidateConverted"; subscription: number; section: ConfigValue }
  | { [RECORD]: "Deliver"; subscription: number; arguments: unknown[] }
  | { [RECORD]: "Published" }
  | { [RECORD]: "Log"; message: string }
  | { [RECORD]: "Start"; job: Handle; thread: string | undefined };

/** What a command gives in place of its reply. */
type Progress =
  | { [RECORD]: "Tasks"; tasks: Task[]; job: Handle }
  | { [RECORD]: "Block" | "Wait"; job: Handle }
  | { [RECORD]: "Failed"; error: Error };

export interface Listener {
  readonly callback: (...args: never[]) => unknown;
  /** Makes one of the callback's arguments of what the core gives. */
  readonly prepare?: (given: ConfigValue) => unknown;
  /** For a section: gives what its schema finds wrong with it. */
  readonly check?: (section: ConfigValue) => unknown[];
  /** What must stay open for as long as the subscription lasts. */
  readonly keepsAlive?: Handle;
}

/** Sends commands to the core, and sees each to its end. */
export class Host {
  /** The addon reads this: the host's own variables, and then those of each source. */
  readonly variables: Variables[];
  readonly warn: (message: string) => void;
  /** By subscription. One that is removed gets no more calls. */
  readonly listeners = new Map<number, Listener>();
  #lastId = 0;

  constructor(variables: Variables, logger?: Logger) {
    this.variables = [variables];
    this.warn = warnerFor(logger);
  }

  /** Gives the reply, or a promise of it if the command had to wait. An argument that is left out is `null`. */
  run(name: string, ...args: unknown[]): unknown {
    const progress = this.#call(name, args);
    if (typeof progress !== "object") return progress;
    const reply = this.#advance(progress);
    return reply instanceof Promise ? this.#finish(reply) : reply;
  }

  /** Runs a command that nobody waits for. */
  runInBackground(name: string, ...args: unknown[]): void {
    promised(() => this.run(name, ...args)).catch((thrown: unknown) => {
      this.warn(failureMessage("handling a change", thrown));
    });
  }

  /** Gives the id by which the core will name the subscription. */
  addListener(listener: Listener): number {
    this.listeners.set(++this.#lastId, listener);
    return this.#lastId;
  }

  /** Gives a task's outcome, or a promise of it, and never fails. The addon calls it too, during a command. */
  readonly attempt = (task: Task): unknown => {
    try {
      const outcome = this.perform(task);
      return isThenable(outcome) ? Promise.resolve(outcome).catch(this.failureOf.bind(this, task)) : outcome;
    } catch (thrown) {
      return this.failureOf(task, thrown);
    }
  };

  protected failureOf(_: Task, thrown: unknown): unknown {
    return new Failure(thrown);
  }

  /** Runs the tasks that a configuration and a store both have. */
  protected perform(task: Task): unknown {
    switch (task[RECORD]) {
      case "Deliver":
        return this.#deliver(task.subscription, task.arguments);
      case "ValidateConverted":
        return this.listeners.get(task.subscription)?.check?.(task.section) ?? [];
      case "Log":
        this.warn(task.message);
        break;
      case "Start":
        if (task.thread === undefined) this.runInBackground("resume", task.job);
        // A test's fake timers would hold back `queueMicrotask`.
        else void Promise.resolve().then(this.runInBackground.bind(this, "resume", task.job));
    }
    return null;
  }

  /** How an idle job holds this host. */
  protected reference(): { deref(): Host | undefined } {
    return { deref: () => this };
  }

  #call(name: string, args: unknown[]): unknown {
    const subject = args[0] instanceof Handle ? args[0].id : undefined;
    const others = subject === undefined ? args : args.slice(1);
    return unlessTerminated(addon.call(this, name, subject, others.length, others[0], others[1], others));
  }

  /** Goes on until there is a reply, or else gives a promise of more progress. */
  #advance(given: unknown): unknown {
    let progress = given as Progress | null | undefined;
    while (progress?.[RECORD] === "Tasks") {
      const { job, tasks } = progress;
      const resume = (outcomes: unknown[]): unknown => this.#call("resume", [job, ...outcomes]);
      const outcomes = tasks.map(this.attempt);
      if (outcomes.some((outcome) => outcome instanceof Promise)) return Promise.all(outcomes).then(resume);
      progress = resume(outcomes) as Progress | undefined;
    }
    switch (progress?.[RECORD]) {
      case "Failed":
        throw progress.error;
      case "Block":
        return addon.resumeOffLoop(this, progress.job.id);
      case "Wait":
        resumeWhenWoken(progress.job, this.reference());
        return undefined;
      default:
        return progress;
    }
  }

  /** A loop, since a chain of promises would grow for as long as a subscription has events. */
  async #finish(pending: unknown): Promise<unknown> {
    while (pending instanceof Promise) pending = this.#advance(await pending);
    return pending;
  }

  #deliver(id: number, given: unknown[]): unknown {
    const fail = (thrown: unknown): Failure => new Failure(textOf(thrown, "stack"));
    try {
      const prepare = this.listeners.get(id)?.prepare;
      const args = prepare ? (given as ConfigValue[]).map(prepare) : given;
      // Preparing runs a user's schema, which may have unsubscribed.
      const callback = this.listeners.get(id)?.callback;
      const result = callback?.(...(args as never[]));
      return isThenable(result) ? Promise.resolve(result).then(() => null, fail) : null;
    } catch (thrown) {
      return fail(thrown);
    }
  }
}

/** It stands apart from the host so that its closure cannot capture one. */
function resumeWhenWoken(job: Handle, host: { deref(): Host | undefined }): void {
  let isWoken = false;
  addon.setWaker(job.id, () => {
    if (isWoken) return;
    isWoken = true;
    host.deref()?.runInBackground("resume", job);
  });
}

let plainHost: Host | undefined;

/** Runs a command that needs no configuration, store or variable. */
export function command(name: string, ...args: unknown[]): unknown {
  return (plainHost ??= new Host({ get: () => undefined, names: () => [] })).run(name, ...args);
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as { then?: unknown } | null | undefined)?.then === "function";
}

/** Makes a call now, and gives a promise of what it returns or throws. */
export function promised(call: () => unknown): Promise<unknown> {
  return new Promise((resolve) => {
    resolve(call());
  });
}

function emitWarning(message: string): void {
  process.emitWarning(message, "DagstackConfigWarning");
}

/** Gives a function that logs a warning, and never throws. */
function warnerFor(logger: Logger | undefined): (message: string) => void {
  if (logger === undefined) return emitWarning;
  if (typeof logger.warn !== "function") throw new TypeError("logger must have a warn method");
  return (message) => {
    try {
      logger.warn(message);
    } catch {
      // The change that this is about has been made, and there may be no caller to tell.
      emitWarning(message);
    }
  };
}

/** A warning about what a user's code threw, without credentials or the secrets of `reader`. */
export function failureMessage(what: string, thrown: unknown, reader?: Handle): string {
  const text = textOf(thrown, "stack");
  return `${what} failed: ${(reader ? command("scrub", reader, text) : command("mask_value", "", text)) as string}`;
}
