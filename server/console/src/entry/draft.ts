import type { Entry } from "../api";
import type { Form } from "../flags/form";
import type { Part } from "../value/outline";
import { type Value, isSame } from "../value/value";

/** An edit that is not saved yet. No update from the server touches it. */
export interface Draft {
  /** The revision that it started from. */
  base: Entry;
  value: Value;
  /** Set while the last edit was to the YAML. */
  yaml?: Typed;
  /** Set for an edit of one flag on the Flags page, which leaves `value` alone. A new flag has no key. */
  flag?: { key?: string; form: Form; isTouched: boolean };
}

export interface Typed {
  text: string;
  /** The value that was first shown as YAML, whose secrets the text's marks stand for. */
  origin: Value;
  /** Whether the draft's value is what the text says. */
  isParsed: boolean;
  /** Of the text as it was last parsed. */
  outline: Part[];
  error?: { message: string; line?: number };
}

/** A place to bring into view: a field's path, or a line of the YAML. Each new object asks again. */
export interface Sought {
  path?: string;
  line?: number;
}

/** By the entry's id, or for a flag by a name that starts with that and a slash. */
export type Drafts = ReadonlyMap<string, Draft>;
export type ChangeDraft = (change: (draft: Draft | undefined) => Draft | undefined) => void;

export function hasChanges(draft: Draft | undefined): boolean {
  if (draft?.flag) return draft.flag.isTouched;
  return draft !== undefined && (draft.yaml?.isParsed === false || !isSame(draft.value, draft.base.value));
}

export function draftOf(base: Entry, value: Value): Draft | undefined {
  return isSame(value, base.value) ? undefined : { base, value };
}
