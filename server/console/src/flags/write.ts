import type { Optional } from "../value/value";

export const WRITE_ATTEMPTS = 5;

/** Saves or removes one field of a flag. With `seen`, it fails with `Overtaken` if someone has changed that field since. */
export type Write = (field: string, value: Optional, seen?: { value: Optional }) => Promise<void>;

export class Overtaken extends Error {
  constructor(readonly stored: Optional) {
    super("Someone else changed it meanwhile.");
  }
}
