// A stored value, held so that a save changes only what was edited. JavaScript's own objects would
// reorder keys that look like numbers, and its numbers would round 64-bit integers.

export type Value = null | boolean | string | Numeral | Secret | Value[] | Fields;
export type Fields = Map<string, Value>;
export type Path = readonly (string | number)[];
/** `undefined` is a key that is not set. */
export type Optional = Value | undefined;

/** A number, as it was written. */
export class Numeral {
  constructor(readonly text: string) {}
}

/** One revision. Its time tells it from another that got the same number after a restore from a backup. */
export interface Version {
  revision: number;
  at: number;
}

/** A leaf that the server masked. Wherever it is moved, it stands for the leaf at `from` in that revision. */
export class Secret {
  /** Names the stored leaf. */
  readonly place: string;
  /** Secrets that share it are known to be equal. Until the server has compared them, each is only itself. */
  readonly identity: string;

  constructor(
    readonly version: Version,
    readonly from: Path,
    readonly masked: string,
    identity?: string,
    readonly replacement?: Value,
  ) {
    this.place = `${version.revision} ${version.at} ${formatPath(from)}`;
    this.identity = identity ?? this.place;
  }

  knownAs(identity: string | undefined): Secret {
    return new Secret(this.version, this.from, this.masked, identity, this.replacement);
  }

  replacedBy(replacement: Optional): Secret {
    return new Secret(this.version, this.from, this.masked, this.identity, replacement);
  }
}

export function isFields(value: Optional): value is Fields {
  return value instanceof Map;
}

export function isContainer(value: Optional): value is Fields | Value[] {
  return isFields(value) || Array.isArray(value);
}

export function isTemplate(value: Optional): boolean {
  return typeof value === "string" && value.includes("${");
}

export function valueAt(value: Optional, path: Path): Optional {
  const step = (parent: Optional, key: string | number): Optional => {
    if (typeof key === "string") return isFields(parent) ? parent.get(key) : undefined;
    return Array.isArray(parent) ? parent[key] : undefined;
  };
  return path.reduce(step, value);
}

/** A key that is set again goes back to its place in `stored`; a new one goes last. */
export function withKey(fields: Optional, key: string, value: Optional, stored?: Optional): Fields {
  const next: Fields = new Map(isFields(fields) ? fields : []);
  if (value === undefined) {
    next.delete(key);
    return next;
  }
  if (next.has(key) || !isFields(stored) || !stored.has(key)) return next.set(key, value);
  const order = [...stored.keys()];
  const later = new Set(order.slice(order.indexOf(key) + 1));
  const entries = [...next];
  const at = entries.findIndex(([name]) => later.has(name));
  return new Map(entries.toSpliced(at < 0 ? entries.length : at, 0, [key, value]));
}

export function mapLeaves(value: Value, change: (leaf: Value, path: Path) => Value, path: Path = []): Value {
  if (Array.isArray(value)) return value.map((item, at) => mapLeaves(item, change, [...path, at]));
  if (!isFields(value)) return change(value, path);
  return new Map([...value].map(([key, child]) => [key, mapLeaves(child, change, [...path, key])]));
}

export function secretsIn(value: Value): Secret[] {
  if (isContainer(value)) return [...value.values()].flatMap(secretsIn);
  return value instanceof Secret ? [value] : [];
}

export function mapSecrets(value: Value, change: (secret: Secret, path: Path) => Value): Value {
  return mapLeaves(value, (leaf, path) => (leaf instanceof Secret ? change(leaf, path) : leaf));
}

/** Looks in `stored` for a secret's equal, first at `path`. */
export function secretFinder(stored: Value): (secret: Secret, path: Path) => Secret | undefined {
  const byIdentity = new Map(secretsIn(stored).map((secret) => [secret.identity, secret]));
  return ({ identity }, path) => {
    const there = valueAt(stored, path);
    return there instanceof Secret && there.identity === identity ? there : byIdentity.get(identity);
  };
}

/** The order of keys counts. */
export function isSame(a: Optional, b: Optional): boolean {
  if (a === b) return true;
  if (a instanceof Numeral && b instanceof Numeral) return a.text === b.text;
  if (a instanceof Secret && b instanceof Secret) {
    return isSame(a.replacement, b.replacement) && (a.replacement !== undefined || a.identity === b.identity);
  }
  if (isFields(a) && isFields(b)) return isSame([...a], [...b]);
  return Array.isArray(a) && Array.isArray(b) && a.length === b.length && a.every((item, at) => isSame(item, b[at]));
}

/** As the server spells the path of a field at fault. */
export function formatPath(path: Path): string {
  const step = (key: string | number, at: number): string => {
    if (typeof key === "number") return `[${key}]`;
    return key === "" ? '[""]' : (at > 0 ? "." : "") + key.replace(/[.[\\]/g, "\\$&");
  };
  return path.map(step).join("");
}

/** Whether a formatted path is `holder`, or leads into it. */
export function isUnder(path: string, holder: string): boolean {
  return path.startsWith(holder) && ["", ".", "["].includes(path.charAt(holder.length));
}

/** A leaf as it is typed. */
export function textOf(value: Optional): string {
  if (value instanceof Numeral) return value.text;
  return typeof value === "string" || typeof value === "boolean" ? String(value) : "";
}
