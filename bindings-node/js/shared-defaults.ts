// A schema's library puts the very objects of a default into each result, so a caller could change the schema.
import { isPlainObject } from "./realm.js";

function isPlain(value: unknown): value is Record<string, unknown> {
  return Array.isArray(value) || isPlainObject(value);
}

/** The plain objects and arrays in one schema's defaults. */
export class SharedDefaults {
  readonly #objects = new Set<object>();

  add(value: unknown): void {
    if (!isPlain(value) || this.#objects.has(value)) return;
    this.#objects.add(value);
    for (const child of Object.values(value)) this.add(child);
  }

  /** `result`, with a copy in place of each of them. Any other object, such as a transform's, keeps its identity. */
  detach(result: unknown): unknown {
    return this.#objects.size === 0 ? result : this.#detach(result, new Map());
  }

  #detach(value: unknown, seen: Map<object, unknown>): unknown {
    if (!isPlain(value)) return value;
    if (seen.has(value)) return seen.get(value);
    seen.set(value, value);
    const parts = Object.getOwnPropertyDescriptors(value);
    let mustCopy = this.#objects.has(value);
    for (const part of Object.values(parts)) {
      const own = this.#detach(part.value, seen);
      if (!Object.is(own, part.value)) [part.value, mustCopy] = [own, true];
    }
    if (!mustCopy) return value;
    const copy = Object.defineProperties(Array.isArray(value) ? [] : {}, parts);
    seen.set(value, Object.isExtensible(value) ? copy : Object.preventExtensions(copy));
    return copy;
  }
}
