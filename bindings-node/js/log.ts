import { addon } from "./native.js";
import type { Logger } from "./types.js";

/** Logs a warning, and never throws. */
export type Warn = (message: string) => void;

function emitWarning(message: string): void {
  process.emitWarning(message, "DagstackConfigWarning");
}

export function warnerFor(logger: Logger | undefined): Warn {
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

/** The text of what users' code threw: its `part` if it is an error. */
export function textOf(thrown: unknown, part: "message" | "stack"): string {
  const error = thrown as Partial<Error> | null | undefined;
  const text = error?.[part] ?? error?.message ?? thrown;
  return typeof text === "string" ? text.toWellFormed() : "it threw a value with no message";
}

function maskCredentials(text: string): string {
  return addon.maskValue("", text) as string;
}

/** A warning about what users' code threw, with its secrets masked by `scrub`. */
export function failureMessage(what: string, thrown: unknown, scrub = maskCredentials): string {
  return `${what} failed: ${scrub(textOf(thrown, "stack"))}`;
}
