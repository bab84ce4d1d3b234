// What a zod schema says of a field beside its type: its default, its description, and whether it is secret.
import { isPlainObject } from "./realm.js";
import { describe, traitsOf, type Description } from "./zod.js";

/** As the core's shape spells them. An absent `required` leaves the question to zod. */
export interface Facts {
  required?: boolean | undefined;
  default?: unknown;
  description?: string | undefined;
  secret?: true | undefined;
  formatted?: true | undefined;
}

/** Only a schema that generates new schemas without end has more parts than this in one field. */
const MOST_PARTS = 1000;

/** A schema and what `childrenOf` finds in it, outermost first. */
function partsOf(schema: object, childrenOf: (type: Description) => readonly object[]): object[] {
  const parts = new Set([schema]);
  for (const part of parts) {
    if (parts.size < MOST_PARTS) for (const child of childrenOf(describe(part))) parts.add(child);
  }
  return [...parts];
}

function wrapped(type: Description): object[] {
  return type.kind === "wrapper" || type.kind === "nullable" || type.kind === "catch" ? [type.inner] : [];
}

/** Everything inside a field but its own fields, which have their own facts. */
function contents(type: Description): readonly object[] {
  if (type.kind === "tuple") return type.rest ? [...type.items, type.rest] : type.items;
  if (type.kind === "record") return type.rest ? [type.rest] : [];
  if (type.kind === "intersection") return [type.left, type.right];
  return "inner" in type ? [type.inner] : "options" in type ? type.options : [];
}

/** The core sees only the input of a pipe, so all of that is secret if anything in its output is. */
function isSecret(schema: object): boolean {
  const { isSecret: isMarked, next } = traitsOf(schema);
  if (isMarked || next === undefined || describe(schema).kind === "keys_of") return isMarked;
  const fields = (type: Description): object[] => (type.kind === "record" ? Object.values(type.fields) : []);
  return partsOf(next, (type) => [...contents(type), ...fields(type)]).some((part) => traitsOf(part).isSecret);
}

export function holdsSecret(schema: object, parts = partsOf(schema, contents)): true | undefined {
  return parts.some(isSecret) || undefined;
}

function innermost(schema: object): Description {
  return describe(partsOf(schema, wrapped).at(-1) ?? schema);
}

/** The outermost wrapper that says what becomes of an absent value. */
function ruleForAbsence(schema: object): object | undefined {
  return partsOf(schema, wrapped).find((part) => traitsOf(part).isRequired !== undefined);
}

export function isRequired(schema: object): boolean | undefined {
  const rule = ruleForAbsence(schema);
  if (rule) return traitsOf(rule).isRequired;
  const type = innermost(schema);
  if (type.kind === "literal") return type.values.length > 0 && !type.values.includes(undefined);
  return ["any", "keys_of", "union", "intersection"].includes(type.kind) ? undefined : true;
}

/** A default that differs each time it is made is left to {@link generatedDefaults}. */
export function factsOf(schema: object): Facts & { isGenerated: boolean } {
  const parts = partsOf(schema, contents);
  const value = defaultOf(schema);
  const isGenerated = value !== undefined && JSON.stringify(value) !== JSON.stringify(defaultOf(schema));
  return {
    required: isRequired(schema),
    default: isGenerated ? undefined : value,
    description: parts.map((part) => traitsOf(part).description).find(Boolean)?.toWellFormed(),
    secret: holdsSecret(schema, parts),
    formatted: partsOf(schema, wrapped).some((part) => traitsOf(part).isFormatted) || undefined,
    isGenerated,
  };
}

/** Makes the defaults that differ each time, such as a random id, for one load to keep through all its versions. */
export function generatedDefaults(schema: object, around: object[] = []): object | undefined {
  const type = innermost(schema);
  if (type.kind !== "record" || around.includes(schema)) return undefined;
  const entries = Object.entries(type.fields).flatMap(([key, field]) => {
    const facts = factsOf(field);
    const isPresent = facts.required === true || (facts.default ?? null) !== null;
    const inside = isPresent ? generatedDefaults(field, [...around, schema]) : undefined;
    const value = facts.isGenerated ? defaultOf(field) : inside;
    return value === undefined ? [] : [[key, value] as const];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** The default as a file would write it, if one could. */
export function defaultOf(schema: object): unknown {
  const rule = ruleForAbsence(schema) ?? schema;
  const { makeDefault, defaultIsOutput } = traitsOf(rule);
  try {
    return makeDefault && written(makeDefault(), rule, defaultIsOutput);
  } catch {
    // Getters will not see this default. zod still applies it, or reports what it throws.
    return undefined;
  }
}

function written(value: unknown, schema: object | undefined, isOutput: boolean): unknown {
  if (value === null || value === undefined) return value;
  if (isOutput && isTransformed(schema)) throw new TypeError("the input that gives this output is unknown");
  const type = schema && innermost(schema);
  const inner = type && "inner" in type ? type.inner : undefined;
  if (typeof value === "bigint") return String(value);
  if (typeof value === "boolean" || (typeof value === "string" && value.isWellFormed())) return value;
  if (typeof value === "number" && Number.isFinite(value)) {
    if (type?.kind !== "duration") return value;
    return value % 1000 === 0 ? `${String(value / 1000)}s` : `${String(value)}ms`;
  }
  if (Array.isArray(value)) {
    return value.map((item, at) => written(item, type?.kind === "tuple" ? type.items[at] : inner, isOutput));
  }
  if (!isPlainObject(value)) throw new TypeError("it is not plain data");
  const schemaOf = (key: string): object | undefined => (type?.kind === "record" ? type.fields[key] : inner);
  const entries = Object.entries(value).map(([key, item]) => {
    const field = schemaOf(key);
    return [key, isOutput && isTransformed(field) ? inputFor(item, field) : written(item, field, isOutput)] as const;
  });
  return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
}

/** Only a codec, such as `z.stringbool()`, can tell. A field that cannot must not lose the others their defaults. */
function inputFor(output: unknown, schema: object | undefined): unknown {
  try {
    return written((schema as { encode(output: unknown): unknown }).encode(output), schema, false);
  } catch {
    return undefined;
  }
}

function isTransformed(schema: object | undefined): boolean {
  return schema !== undefined && partsOf(schema, wrapped).some((part) => traitsOf(part).next);
}

/** What a schema's own default gives. zod reports what a default throws, if that default is needed. */
export function rawDefault(schema: object): unknown {
  try {
    return traitsOf(schema).makeDefault?.();
  } catch {
    return undefined;
  }
}

/** zod 4 gives a default as it is, so `"30s"` would reach the program as text. */
export function checkDefault(schema: object): void {
  const kind = traitsOf(schema).makeDefault && innermost(schema).kind;
  if ((kind === "duration" || kind === "byte_size") && typeof rawDefault(schema) === "string") {
    const [what, unit] = kind === "duration" ? ["duration", "milliseconds"] : ["byteSize", "bytes"];
    throw new TypeError(`the default of a ${what} field is text; write it as a number of ${unit}`);
  }
}
