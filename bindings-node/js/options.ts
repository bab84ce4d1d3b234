// Turns the options of a source that talks to a server into the core's fields. Types are checked here, where a
// message can avoid quoting a credential; every other rule is the core's.
import { checkBoolean, checkObject, checkOptions, checkString, filePath, wrongType } from "./arguments.js";

export type Check = (name: string, value: unknown) => unknown;

/** Checks each option by its entry in `checks`, and gives it the core's name. Null and undefined are absent. */
export function fieldsOf(
  name: string,
  options: unknown,
  checks: Readonly<Record<string, Check>>,
  required: readonly string[] = [],
): object {
  checkOptions(name, options, Object.keys(checks));
  const given = options as Record<string, unknown>;
  const fields: Record<string, unknown> = {};
  for (const [key, check] of Object.entries(checks)) {
    const value = given[key] ?? undefined;
    if (value === undefined && !required.includes(key)) continue;
    fields[key.replace(/[A-Z]/g, "_$&").toLowerCase()] = check(key, value);
  }
  return fields;
}

export function checkPath(name: string, value: unknown): string {
  if (typeof value !== "string" && !(value instanceof URL)) throw wrongType(name, "a string or a file URL", value);
  return filePath(value);
}

export function checkUrl(name: string, value: unknown): string {
  return value instanceof URL ? value.href : checkString(name, value);
}

/** The core counts in seconds. */
export function checkMilliseconds(name: string, value: unknown): number {
  if (!Number.isFinite(value)) throw wrongType(name, "a finite number of milliseconds", value);
  return (value as number) / 1000;
}

export function checkHeaders(name: string, value: unknown): object {
  checkObject(name, value);
  if (Symbol.iterator in (value as object)) throw new TypeError(`${name} must be a plain object, not a collection`);
  const entries = Object.entries(value as object);
  return Object.fromEntries(entries.map(([header, text]) => [header, checkString(`${name}.${header}`, text)]));
}

export function checkTls(name: string, value: unknown): object {
  const files = { caFile: checkPath, certFile: checkPath, keyFile: checkPath };
  return fieldsOf(name, value, { ...files, caPem: checkString, insecure: checkBoolean });
}

export function checkVaultAuth(name: string, value: unknown): object {
  const text = checkString;
  const methods = new Map<unknown, Record<string, Check>>([
    ["token", { token: text }],
    ["approle", { roleId: text, secretId: text, mountPoint: text }],
    ["kubernetes", { role: text, jwtPath: checkPath, mountPoint: text }],
  ]);
  checkObject(name, value);
  const checks = methods.get((value as { kind?: unknown }).kind);
  if (checks === undefined) throw new TypeError(`${name}.kind must be one of ${[...methods.keys()].join(", ")}`);
  return fieldsOf(name, value, { kind: text, ...checks }, ["token", "roleId", "secretId", "role"]);
}

export const KUBERNETES_ACCESS = { apiServer: checkUrl, token: checkString, tokenFile: checkPath };
