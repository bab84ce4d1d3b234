// jest runs each test file in a `vm` context, which has an `Array`, an `Object` and so on of its own. The addon and
// Node's own modules still make their values in the main context, so `instanceof` fails between the two.

type Call = (...args: unknown[]) => unknown;

/** The classes of what the addon makes, apart from promises. */
const CLASSES = new Set(["Object", "Array", "Date", "Error", "TypeError", "RangeError"]);

/** The addon itself in the main context, and elsewhere a wrapper that gives only values of this script's context. */
export function inThisRealm<Addon extends { setSupport(support: object): void }>(addon: Addon): Addon {
  // eslint-disable-next-line @typescript-eslint/unbound-method -- it is not called
  if (!isForeign(addon.setSupport)) return addon;
  const members = Object.getOwnPropertyNames(addon).map((name) => [name, adopt(addon[name as keyof Addon])]);
  return {
    ...(Object.fromEntries(members) as Addon),
    setSupport(support: { fromRecord: Call }) {
      addon.setSupport({ ...support, fromRecord: (...args: unknown[]) => support.fromRecord(...args.map(adopt)) });
    },
  };
}

function isForeign(value: unknown): value is object {
  return Object(value) === value && !(value instanceof Object);
}

/** Changes a new value in place, since a copy would lose what is noted under its identity. */
function adopt(value: unknown): unknown {
  if (!isForeign(value)) return value;
  if (typeof value === "function") return adopting(value as Call);
  const name = (Object.getPrototypeOf(value) as object | null)?.constructor.name ?? "";
  if (name === "Promise") return Promise.resolve(value).then(adopt, rethrow);
  if (!CLASSES.has(name)) return value;
  Object.setPrototypeOf(value, (Reflect.get(globalThis, name) as { prototype: object }).prototype);
  for (const child of Object.values(value)) adopt(child);
  return value;
}

function adopting(call: Call): Call {
  return (...args) => {
    try {
      return adopt(call(...args));
    } catch (thrown) {
      return rethrow(thrown);
    }
  };
}

function rethrow(thrown: unknown): never {
  throw adopt(thrown);
}

/** `instanceof` for a built-in class, which also holds for a value of another context. */
export function isInstance<T>(value: unknown, type: abstract new (...args: never[]) => T, name: string): value is T {
  return value instanceof type || (isForeign(value) && Object.prototype.toString.call(value) === `[object ${name}]`);
}

/** Whether `value` is as an object literal of any context makes it. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value) as object | null;
  if (prototype === Object.prototype) return true;
  return prototype !== null && Object.getPrototypeOf(prototype) === null && Object.hasOwn(prototype, "isPrototypeOf");
}
