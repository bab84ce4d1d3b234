// The addon's interface. Its other half is ../src.
import { openAddon } from "./addon-file.js";
import type { FlagDefinition } from "./core-types.js";
import { ConfigError } from "./errors.js";
import { inThisRealm } from "./realm.js";
import type { ConfigValue } from "./types.js";

/** An object of the core's. It lives for as long as this does, and the hot calls take its bare `id`. */
export class Handle {
  constructor(readonly id: number) {}
}

/** What a user's code threw, as the outcome of a task. Only text goes on, for the core to mask. */
export class Failure {
  readonly reason: string | undefined;
  readonly path: string | undefined;
  readonly details: string | undefined;
  readonly sourceId: string | undefined;

  constructor(thrown: unknown) {
    if (thrown instanceof ConfigError) {
      ({ reason: this.reason, path: this.path, details: this.details, sourceId: this.sourceId } = thrown);
    } else this.details = textOf(thrown, "message");
  }
}

/** The text of what a user's code threw: its `part` if it is an error. */
export function textOf(thrown: unknown, part: "message" | "stack"): string {
  const error = thrown as Partial<Error> | null | undefined;
  const text = error?.[part] ?? error?.message ?? thrown;
  return typeof text === "string" ? text.toWellFormed() : "it threw a value with no message";
}

export interface Variables {
  get: (name: string) => string | undefined;
  names: () => string[];
}

/** With `optional`, a missing value is `undefined` instead of an error. */
export type Getter<T> = (reader: number, path: string, optional: boolean) => T | undefined;

/** The attributes that a flag reads, and its variants. The empty attribute stands for all of them. */
export type FlagPlan = [attributes: string[], names: string[], values: ConfigValue[]];

type Arguments = [count: number, first: unknown, second: unknown, all: unknown[]];

interface Addon {
  readonly VERSION: string;
  readonly MASKED_PLACEHOLDER: "[MASKED]";
  setSupport(support: object): void;
  /** Frees everything whose handle was collected, and tells whether anything remains. */
  releaseCollected(): boolean;
  canRunScript(): boolean;

  call(host: object, command: string, subject: number | undefined, ...others: Arguments): unknown;
  resumeOffLoop(host: object, job: number): Promise<unknown>;
  setWaker(job: number, wake: () => void): void;
  copyVariables(variables: Variables): Handle;

  currentView(config: number, previous: number | undefined): [Handle, version: number];
  has: Getter<boolean>;
  get: Getter<ConfigValue>;
  getString: Getter<string>;
  getInt: Getter<number>;
  getNumber: Getter<number>;
  getBool: Getter<boolean>;
  getList: Getter<ConfigValue[]>;
  getDuration: Getter<number>;
  getBytes: Getter<number>;
  section(reader: number, path: string, shape: string): [ConfigValue, valid: boolean];

  flagSnapshot(flags: number): [Handle, version: number];
  flagPlan(snapshot: number, key: string): FlagPlan | null;
  requireBooleanFlag(snapshot: number, key: string): void;
  /** The function takes a value for each attribute in the flag's plan, or none, and gives a packed decision. */
  decider(): (snapshot: number, key: string, customerId: string, ...attributes: unknown[]) => number;
  listFlags(snapshot: number): [key: string, FlagDefinition][];
}

export const addon = inThisRealm(openAddon() as Addon);

/** The addon cannot throw in a worker that is being terminated, so a call that fails there gives `undefined`. */
export function unlessTerminated<T>(answer: T): T {
  if (answer === undefined && !addon.canRunScript()) throw new Error("the worker is being terminated");
  return answer;
}
