import { stringify } from "./json";
import {
  type Fields,
  type Optional,
  type Path,
  Secret,
  type Value,
  formatPath,
  isFields,
  isSame,
  mapLeaves,
  mapSecrets,
  secretFinder,
  secretsIn,
  valueAt,
} from "./value";

export interface Clash {
  path: Path;
  mine: Optional;
  theirs: Optional;
}

/** Gives each secret the identity that it has in `compared`, where the server has said which are equal. */
export function identified(value: Value, compared: Value[]): Value {
  const identities = new Map(secretsIn(compared).map((secret) => [secret.place, secret.identity]));
  return mapSecrets(value, (secret) => secret.knownAs(identities.get(secret.place)));
}

/** Joins two edits of `base`, key by key. `settle` decides wherever both changes cannot be kept. */
export function merge(
  base: Optional,
  mine: Optional,
  theirs: Optional,
  settle: (clash: Clash) => Optional,
  path: Path = [],
): Optional {
  if (isSame(mine, base) || isSame(mine, theirs)) return theirs;
  if (isSame(theirs, base)) return mine;
  if (Array.isArray(base) && Array.isArray(mine) && Array.isArray(theirs)) {
    return withRemovals(base, mine, theirs) ?? withRemovals(base, theirs, mine) ?? settle({ path, mine, theirs });
  }
  if (!isFields(mine) || !isFields(theirs)) return settle({ path, mine, theirs });
  const merged: Fields = new Map();
  const [first, second] = isReordered(base, mine) ? [mine, theirs] : [theirs, mine];
  for (const key of new Set([...first.keys(), ...second.keys()])) {
    const value = merge(valueAt(base, [key]), mine.get(key), theirs.get(key), settle, [...path, key]);
    if (value !== undefined) merged.set(key, value);
  }
  return merged;
}

/**
 * `other` without the items that `shorter` removed, if removing is all that `shorter` did, and `other` only removed
 * or only added. Anything else could be an edit or a move of the same item, which no one can tell from the lists.
 */
function withRemovals(base: Value[], shorter: Value[], other: Value[]): Value[] | undefined {
  const [before, kept, after] = [base.map(keyOf), shorter.map(keyOf), other.map(keyOf)];
  const hasTwins = [before, after].some((keys) => new Set(keys).size < keys.length);
  if (hasTwins || !isWithin(kept, before) || !(isWithin(after, before) || isWithin(before, after))) return undefined;
  const stays = new Set(kept);
  const removed = new Set(before.filter((key) => !stays.has(key)));
  return other.filter((item) => !removed.has(keyOf(item)));
}

/** Equal for items that are the same. */
function keyOf(item: Value): string {
  const tagged = (leaf: Value): Value =>
    leaf instanceof Secret ? (leaf.replacement ?? new Map([["\0secret", leaf.identity]])) : leaf;
  return stringify(mapLeaves(item, tagged));
}

/** Whether `whole` has the keys of `part`, in their order. */
function isWithin(part: string[], whole: string[]): boolean {
  return whole.reduce((found, key) => (key === part[found] ? found + 1 : found), 0) === part.length;
}

function isReordered(base: Optional, edited: Fields): boolean {
  if (!isFields(base)) return false;
  const shared = [...edited.keys()].filter((key) => base.has(key));
  return !isWithin(shared, [...base.keys()]);
}

/**
 * A merged value as an edit of `theirs`. A secret that `theirs` also has becomes that one, and any other stays its own
 * revision's. Clearing a typed secret must bring back the one that it replaces, so outside lists that is now theirs.
 */
export function rebased(merged: Value, theirs: Value): Value {
  const find = secretFinder(theirs);
  return mapSecrets(merged, (secret, path) => {
    const isFixed = secret.replacement !== undefined && path.every((step) => typeof step === "string");
    const replaced = isFixed && formatPath(path) === formatPath(secret.from) ? valueAt(theirs, path) : undefined;
    const stored = replaced instanceof Secret ? replaced : (find(secret, path) ?? secret);
    return stored.knownAs(undefined).replacedBy(secret.replacement);
  });
}
