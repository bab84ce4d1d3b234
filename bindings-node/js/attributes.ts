// A flag's attributes. A value that no rule could test counts as missing, and never throws.
import { isInstance } from "./realm.js";

/** What a flag's rules may test, by name. */
export type Attributes = object;

// These are the core's limits on an attribute, which end the walk of a cycle.
const DEPTH = 16;
const NODES = 100_000;

/** The attribute `name` as plain data. The empty name stands for all of them. */
export function attributeOf(attributes: Attributes, name: string): unknown {
  const value = name === "" ? attributes : (attributes as Record<string, unknown>)[name];
  return typeof value === "string" || typeof value === "number" ? value : plain(value, 0, { left: NODES });
}

/** The attributes with these `names`, as plain data throughout. */
export function attributesNamed(attributes: Attributes, names: string[]): unknown {
  const read = (name: string): unknown => plain(attributeOf(attributes, name), 0, { left: NODES });
  return names[0] === "" ? read("") : Object.fromEntries(names.map((name) => [name, read(name)]));
}

function plain(value: unknown, depth: number, nodes: { left: number }): unknown {
  nodes.left--;
  if (typeof value === "string") return value.toWellFormed();
  if (typeof value === "number" || typeof value === "boolean") return value;
  if (typeof value === "bigint") return BigInt.asIntN(64, value) === value ? value : Number(value);
  if (typeof value !== "object" || value === null || depth === DEPTH) return null;
  if (isInstance(value, Date, "Date")) return value.toJSON();
  const inner = (item: unknown): unknown => (nodes.left > 0 ? plain(item, depth + 1, nodes) : null);
  if (nodes.left <= 0) return null;
  if (Array.isArray(value) || isInstance(value, Set, "Set")) return Array.from(value as Iterable<unknown>, inner);
  const entries = isInstance<Map<unknown, unknown>>(value, Map, "Map") ? [...value] : Object.entries(value);
  return Object.fromEntries(entries.map(([key, item]) => [String(key).toWellFormed(), inner(item)]));
}
