// Turns the options of a source that talks to a server into the core's fields, by the tables in `server-types.ts` and
// `remote.ts`. Types are checked on the way, where a message can avoid quoting a credential; every rule is the core's.
import { checkObject, checkOptions, checkPlainObject, checkString, wrongType } from "./arguments.js";

export { checkBoolean, checkPath, checkString } from "./arguments.js";

export type Check = ((name: string, value: unknown) => unknown) & { isRequired?: true };
type Checks = Readonly<Record<string, Check>>;

/** Checks each option by its entry in `checks`, and gives it the core's name. Null and undefined are absent. */
export function fieldsOf(name: string, options: unknown, checks: Checks): object {
  checkOptions(name, options, Object.keys(checks));
  const given = options as Record<string, unknown>;
  const fields: Record<string, unknown> = {};
  for (const [key, check] of Object.entries(checks)) {
    const value = given[key] ?? undefined;
    if (value === undefined && !check.isRequired) continue;
    fields[snakeCase(key)] = check(key, value);
  }
  return fields;
}

export function snakeCase(name: string): string {
  return name.replace(/[A-Z]/g, "_$&").toLowerCase();
}

export function required(check: Check): Check {
  return Object.assign((name: string, value: unknown) => check(name, value), { isRequired: true as const });
}

export function record(checks: Checks): (name: string, value: unknown) => object {
  return (name, value) => fieldsOf(name, value, checks);
}

/** One of several records, which its `kind` chooses. */
export function oneOf(kinds: Readonly<Record<string, Checks>>): Check {
  return (name, value) => {
    checkObject(name, value);
    const [, checks] = Object.entries(kinds).find(([kind]) => kind === (value as { kind?: unknown }).kind) ?? [];
    if (checks === undefined) throw new TypeError(`${name}.kind must be one of ${Object.keys(kinds).join(", ")}`);
    return fieldsOf(name, value, { kind: checkString, ...checks });
  };
}

export function checkUrl(name: string, value: unknown): string {
  return value instanceof URL ? value.href : checkString(name, value);
}

export function checkUrls(name: string, value: unknown): string[] {
  return [value].flat().map((url) => checkUrl(`each of ${name}`, url));
}

export function checkCount(name: string, value: unknown): number {
  if (!Number.isSafeInteger(value)) throw wrongType(name, "an integer", value);
  return value as number;
}

/** The core counts in seconds. */
export function checkMilliseconds(name: string, value: unknown): number {
  if (!Number.isFinite(value)) throw wrongType(name, "a finite number of milliseconds", value);
  return (value as number) / 1000;
}

export function checkTextMap(name: string, value: unknown): object {
  checkPlainObject(name, value);
  const entries = Object.entries(value as object);
  return Object.fromEntries(entries.map(([key, text]) => [key, checkString(`${name}.${key}`, text)]));
}
