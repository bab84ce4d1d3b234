// Saves an edit of one flag on the newest revision, so that a kill or any other change made meanwhile stays.

import { type Api, type Entry, isConflict, isSameRevision } from "../api";
import { withMarks, withoutMarks } from "../value/marks";
import { identified } from "../value/merge";
import { type Optional, type Value, isSame, secretsIn, valueAt, withKey } from "../value/value";
import { FormError } from "./conditions";
import { type Changes, type Form, changesOf, withChanges } from "./form";
import { WRITE_ATTEMPTS } from "./write";

export interface FlagEdit {
  /** The revision that it started from. */
  base: Entry;
  /** `undefined` for a new flag. */
  key?: string;
  form: Form;
}

/** Someone has changed fields that the edit changes too. */
export class Clash extends Error {
  constructor(
    readonly theirs: Entry,
    readonly fields: string[],
  ) {
    super("Someone else changed it meanwhile.");
  }
}

/** A flag with a mark in the place of each secret. */
export function markedFlag(entry: Entry, key: string | undefined): Optional {
  const flag = key === undefined ? undefined : valueAt(entry.value, [key]);
  return flag === undefined || key === undefined ? undefined : withMarks(flag, entry.value, [key]);
}

export function keyOf({ key, form }: FlagEdit): string {
  return key ?? form.key.trim();
}

function changesIn({ base, key, form }: FlagEdit): Changes {
  const changes = [...changesOf(form, markedFlag(base, key))];
  const unmarked = (value: Optional) => (value === undefined ? value : withoutMarks(value, base.value, base.value));
  return new Map(changes.map(([name, value]) => [name, unmarked(value)]));
}

/** The value of `entry` with the edit in it. */
export function edited(entry: Entry, edit: FlagEdit): Value {
  const key = keyOf(edit);
  const stored = valueAt(entry.value, [key]);
  if (!key) throw new FormError("A flag needs a key.");
  if (edit.key === undefined && stored !== undefined) throw new FormError(`There is a flag named ${key} already.`);
  if (edit.key !== undefined && stored === undefined) throw new FormError("This flag has been removed.");
  return withKey(entry.value, key, withChanges(stored, changesIn(edit)));
}

/**
 * `seen` is the revision whose changes the person has been shown, and `exposed` has the secrets that they have
 * agreed to uncover.
 */
export async function save(api: Api, edit: FlagEdit, seen: Entry, exposed: string[]): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    const entry = await api.entry(edit.base.id);
    const value = edited(entry, edit);
    const fields = await clashes(api, edit, seen, entry);
    if (fields.length > 0) throw new Clash(entry, fields);
    try {
      const uncovered = secretsIn(value).length > 0 ? await api.check(entry, value) : [];
      const unknown = uncovered.find((path) => !exposed.includes(path));
      if (unknown) throw new Error(`This would show the hidden value at ${unknown}, so it is not saved yet.`);
      await api.set(entry, value);
      return;
    } catch (error) {
      if (!isConflict(error) || attempt === WRITE_ATTEMPTS) throw error;
    }
  }
}

async function clashes(api: Api, edit: FlagEdit, seen: Entry, now: Entry): Promise<string[]> {
  if (edit.key === undefined || isSameRevision(seen, now)) return [];
  let [before, after] = [valueAt(seen.value, [edit.key]) ?? null, valueAt(now.value, [edit.key]) ?? null];
  if (secretsIn([before, after]).length > 0) {
    // Only the server can say whether two hidden values are equal.
    const compared = (await api.compare(now.id, seen.revision, now.revision)).map((past) => past?.value ?? null);
    [before, after] = [identified(before, compared), identified(after, compared)];
  }
  const clashes = ([name, mine]: [string, Optional]) => {
    const theirs = valueAt(after, [name]);
    return !isSame(theirs, valueAt(before, [name])) && !isSame(theirs, mine);
  };
  return [...changesIn(edit)].filter(clashes).map(([name]) => name);
}
