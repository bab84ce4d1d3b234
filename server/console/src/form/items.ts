// Which stored item each item of an edited list once was. Its index does not say, after a move or a removal.

import { type Optional, type Value, isSame } from "../value/value";

export interface Item {
  value: Value;
  /** Its index in the stored list. An item that is new has a number past the end of that. */
  origin: number;
}

const tracked = new WeakMap<Value[], { stored: Optional; items: Item[] }>();

export function itemsOf(list: Value[], stored: Optional): Item[] {
  const known = tracked.get(list);
  if (known && known.stored === stored) return known.items;
  // A list that was edited as YAML, or merged, has no record, so only an unchanged item can be recognised.
  const before = Array.isArray(stored) ? stored : [];
  const free = new Set(before.keys());
  const items = list.map((value, at) => {
    const isIt = (origin: number) => free.has(origin) && isSame(value, before[origin]);
    const origin = isIt(at) ? at : ([...free].find(isIt) ?? before.length + at);
    free.delete(origin);
    return { value, origin };
  });
  tracked.set(list, { stored, items });
  return items;
}

export function listOf(items: Item[], stored: Optional): Value[] {
  const list = items.map(({ value }) => value);
  tracked.set(list, { stored, items });
  return list;
}

export function newItem(value: Value, items: Item[], stored: Optional): Item {
  const first = Array.isArray(stored) ? stored.length : 0;
  return { value, origin: items.reduce((next, { origin }) => Math.max(next, origin + 1), first) };
}
