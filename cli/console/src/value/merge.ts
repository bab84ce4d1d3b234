import { type Fields, type Optional, type Path, Secret, type Value, isFields, isSame, valueAt } from "./value";

export interface Clash {
  path: Path;
  mine: Optional;
  theirs: Optional;
}

/** Joins two edits of `base`, key by key. A list is one value. */
export function merge(
  base: Optional,
  mine: Optional,
  theirs: Optional,
  settle: (clash: Clash) => Optional,
  path: Path = [],
): Optional {
  if (isSame(mine, base) || isSame(mine, theirs)) return theirs;
  if (!isFields(mine) || !isFields(theirs)) return isSame(theirs, base) ? mine : settle({ path, mine, theirs });
  const merged: Fields = new Map();
  const [first, second] = isSame(theirs, base) ? [mine, theirs] : [theirs, mine];
  for (const key of new Set([...first.keys(), ...second.keys()])) {
    const value = merge(valueAt(base, [key]), mine.get(key), theirs.get(key), settle, [...path, key]);
    if (value !== undefined) merged.set(key, value);
  }
  return merged;
}

/** The same secret in `theirs`. In a list that has changed, its place may hold another item's secret by now. */
export function successor({ from }: Secret, base: Value, theirs: Value): Secret | undefined {
  const inList = from.findIndex((step) => typeof step === "number");
  const holder = inList < 0 ? from : from.slice(0, inList);
  const found = valueAt(theirs, from);
  const hasStayed = inList < 0 || isSame(valueAt(base, holder), valueAt(theirs, holder));
  return found instanceof Secret && hasStayed ? found : undefined;
}
