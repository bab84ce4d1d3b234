import type { Optional, Value } from "../value/value";

export const WRITE_ATTEMPTS = 5;

/** Saves one field of a flag. With `seen`, it fails with `Overtaken` if someone has changed that field since. */
export type Write = (field: string, value: Value, seen?: { value: Optional }) => Promise<void>;

export class Overtaken extends Error {
  constructor(readonly stored: Optional) {
    super("Someone else changed it meanwhile.");
  }
}
