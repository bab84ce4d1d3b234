// Reads a schema's own definition, so that zod is never imported and any copy of it works.
import type { Schema } from "./types.js";

/**
 * What matters about one schema, in the same terms for zod 3 and zod 4. A `loose` one passes on,
 * unchecked, the entries whose keys it does not know.
 */
export type Description =
  | { kind: "string" | "number" | "safe_int" | "big_int" | "bool"; coerce?: boolean | undefined }
  | { kind: "duration" | "byte_size" }
  | { kind: "literal"; values: readonly unknown[] }
  | { kind: "list" | "nullable" | "wrapper" | "catch" | "keys_of"; inner: object }
  | { kind: "map"; key: object; inner: object; loose: boolean }
  | { kind: "tuple"; items: readonly object[]; rest: object | null | undefined }
  | { kind: "union"; options: readonly object[] }
  | { kind: "intersection"; left: object; right: object }
  | { kind: "record"; fields: Record<string, object>; rest: object | undefined; loose: boolean }
  | { kind: "any" };

/** The fields that both majors name alike. Each is present only for the types that use it. */
interface SharedDefinition {
  /** Set by {@link duration}. zod copies a definition's fields into the schemas derived from it. */
  dagstackDuration?: true;
  /** Set by {@link byteSize}. */
  dagstackByteSize?: true;
  /** Set by {@link secret}. */
  dagstackSecret?: true;
  coerce?: boolean;
  innerType: object;
  keyType: object;
  valueType: object;
  items: object[];
  rest?: object | null;
  options: object[];
  left: object;
  right: object;
  in: object;
  out: object;
  getter(): object;
}

interface Definition3 extends SharedDefinition {
  typeName: string;
  description?: string;
  defaultValue(): unknown;
  checks: { kind: string }[];
  type: object;
  schema: object;
  effect: { type: string };
  value: unknown;
  values: Record<string, unknown>;
  shape(): Record<string, object>;
  catchall: object;
  unknownKeys: string;
}

interface Definition4 extends SharedDefinition {
  type: string;
  format?: string;
  defaultValue: unknown;
  checks?: object[];
  element: object;
  shape: Record<string, object>;
  catchall?: object;
  mode?: string;
}

interface Internals {
  _def?: Definition3;
  _zod?: { def: Definition4; values?: Set<unknown>; constr: unknown; parent?: object };
}

const ANY: Description = { kind: "any" };
const NOTHING: Description = { kind: "literal", values: [] };
const INTEGER_FORMATS = ["safeint", "int32", "uint32"];

export function isZodSchema(value: unknown): boolean {
  const schema = value as (Internals & { safeParse?: unknown }) | null | undefined;
  return typeof schema?.safeParse === "function" && (schema._zod ?? schema._def) !== undefined;
}

export function describe(schema: object): Description {
  const { _zod, _def } = schema as Internals;
  if ((_zod?.def ?? _def)?.dagstackDuration) return { kind: "duration" };
  if ((_zod?.def ?? _def)?.dagstackByteSize) return { kind: "byte_size" };
  if (_zod) return describe4(_zod);
  return _def ? describe3(_def) : ANY;
}

/**
 * Makes a number schema read durations in `getSection`: `duration(z.number())` takes `"1m30s"` and
 * gives 90000. Its checks and defaults are in milliseconds. The schema given is left as it was.
 */
export function duration<S extends Schema<number>>(milliseconds: S): S {
  return withUnits("duration", milliseconds, { dagstackDuration: true });
}

/**
 * Makes a number schema read sizes: `byteSize(z.number())` takes `"10MiB"` and gives 10485760. Its checks and
 * defaults are in bytes. The schema given is left as it was.
 */
export function byteSize<S extends Schema<number>>(bytes: S): S {
  return withUnits("byteSize", bytes, { dagstackByteSize: true });
}

function withUnits<S extends Schema<number>>(caller: string, schema: S, mark: Partial<SharedDefinition>): S {
  const kind = isZodSchema(schema) ? describe(schema).kind : undefined;
  if (kind !== "number" && kind !== "safe_int") {
    throw new TypeError(`${caller} takes a number schema, such as z.number()`);
  }
  return marked(schema, mark);
}

/**
 * Marks a field of a load's schema as secret, so that snapshots, explanations, events and errors mask its value.
 * The schema given is left as it was.
 */
export function secret<S extends Schema<unknown>>(schema: S): S {
  if (!isZodSchema(schema)) throw new TypeError("secret takes a zod schema, such as z.string()");
  return marked(schema, { dagstackSecret: true });
}

function marked<S extends object>(schema: S, mark: Partial<SharedDefinition>): S {
  const { _zod, _def } = schema as Internals;
  const Class = (_zod?.constr ?? schema.constructor) as new (definition: object) => S & Internals;
  // Spreading would call zod 4's getter of a default, and so fix a value that is meant to be made each time.
  const copy = new Class(Object.defineProperties({ ...mark }, Object.getOwnPropertyDescriptors(_zod?.def ?? _def)));
  // zod 4 keeps descriptions apart from definitions, and finds a copy's through its parent.
  if (copy._zod) copy._zod.parent = schema;
  return copy;
}

/** What one schema says beside its type, leaving aside the schemas inside it. */
export interface Traits {
  readonly description: string | undefined;
  readonly isSecret: boolean;
  /** Whether it takes only text of some format, such as a URL. */
  readonly isFormatted: boolean;
  /** Present if it decides what becomes of an absent value. */
  readonly isRequired: boolean | undefined;
  readonly makeDefault: (() => unknown) | undefined;
  /** zod 4 gives a default as it is, where zod 3 parses it first. */
  readonly defaultIsOutput: boolean;
  /** For a pipe, the schema that gives its output. */
  readonly next: object | undefined;
}

/** Where zod 4 keeps what `describe` and `meta` were given. */
interface Globals {
  __zod_globalRegistry?: { get(schema: object): { description?: string; writeOnly?: unknown } | undefined };
}

const FORMAT = /^(url|email|[gu]uid|date|time|duration|ip|cidr|hostname|base64|jwt|cuid|ulid|nanoid|e164)/;
const OPTIONAL = ["optional", "default", "prefault", "catch", "ZodOptional", "ZodDefault", "ZodCatch"];

export function traitsOf(schema: object): Traits {
  const { _zod } = schema as Internals;
  const [def4, def3] = _zod ? [_zod.def] : [undefined, (schema as Internals)._def];
  const type = def4?.type ?? def3?.typeName ?? "";
  const meta = _zod && (globalThis as Globals).__zod_globalRegistry?.get(schema);
  const formats = type === "ZodString" ? def3?.checks.map((check) => check.kind) : def4 && formatsOf(def4);
  const hasDefault = type === "default" || type === "prefault" || type === "ZodDefault";
  return {
    description: meta?.description ?? (schema as { description?: string }).description,
    isSecret: (def4 ?? def3)?.dagstackSecret === true || meta?.writeOnly === true,
    isFormatted: formats?.some((format) => FORMAT.test(format)) === true || isParsedText(def4),
    isRequired: OPTIONAL.includes(type) ? false : type === "nonoptional" ? true : undefined,
    makeDefault: hasDefault ? () => (def4 ? def4.defaultValue : def3?.defaultValue()) : undefined,
    defaultIsOutput: type === "default",
    next: type === "pipe" || type === "ZodPipeline" ? (def4 ?? def3)?.out : undefined,
  };
}

function formatsOf(def: Definition4): string[] {
  return [def, ...(def.checks ?? []).map((check) => (check as Internals)._zod?.def)].map((rule) => rule?.format ?? "");
}

/** As `z.stringbool()` is. */
function isParsedText(def: Definition4 | undefined): boolean {
  return def?.type === "pipe" && ["bool", "number", "safe_int"].includes(describe(def.out).kind);
}

/** A first step that takes anything gets the values as written, under the keys that the second expects. */
function piped({ in: first, out }: SharedDefinition): Description {
  return describe(first).kind === "any" ? { kind: "keys_of", inner: out } : { kind: "wrapper", inner: first };
}

function describe4({ def, values }: NonNullable<Internals["_zod"]>): Description {
  switch (def.type) {
    case "string":
    case "template_literal":
      return { kind: "string", coerce: def.coerce };
    case "number": {
      const integer = formatsOf(def).some((format) => INTEGER_FORMATS.includes(format));
      return { kind: integer ? "safe_int" : "number", coerce: def.coerce };
    }
    case "bigint":
      return { kind: "big_int", coerce: def.coerce };
    case "boolean":
      return { kind: "bool", coerce: def.coerce };
    case "null":
    case "literal":
    case "enum":
      return { kind: "literal", values: [...(values ?? [])] };
    case "never":
    case "undefined":
    case "void":
      return NOTHING;
    case "array":
      return { kind: "list", inner: def.element };
    case "record":
      return { kind: "map", key: def.keyType, inner: def.valueType, loose: def.mode === "loose" };
    case "tuple":
      return { kind: "tuple", items: def.items, rest: def.rest };
    case "object":
      return { kind: "record", fields: def.shape, rest: def.catchall, loose: false };
    case "union":
      return { kind: "union", options: def.options };
    case "intersection":
      return { kind: "intersection", left: def.left, right: def.right };
    case "nullable":
    case "catch":
      return { kind: def.type, inner: def.innerType };
    case "optional":
    case "nonoptional":
    case "default":
    case "prefault":
    case "readonly":
      return { kind: "wrapper", inner: def.innerType };
    case "lazy":
      return { kind: "wrapper", inner: def.getter() };
    case "pipe":
      return piped(def);
    default:
      return ANY;
  }
}

function describe3(def: Definition3): Description {
  switch (def.typeName) {
    case "ZodString":
      return { kind: "string", coerce: def.coerce };
    case "ZodNumber": {
      const integer = def.checks.some((check) => check.kind === "int");
      return { kind: integer ? "safe_int" : "number", coerce: def.coerce };
    }
    case "ZodBigInt":
      return { kind: "big_int", coerce: def.coerce };
    case "ZodBoolean":
      return { kind: "bool", coerce: def.coerce };
    case "ZodNull":
      return { kind: "literal", values: [null] };
    case "ZodLiteral":
      return { kind: "literal", values: [def.value] };
    case "ZodEnum":
      return { kind: "literal", values: Object.values(def.values) };
    case "ZodNativeEnum": {
      // A numeric TypeScript enum also maps each number back to its name.
      const isName = (value: unknown): boolean => typeof def.values[String(value)] === "number";
      return { kind: "literal", values: Object.values(def.values).filter((v) => !isName(v)) };
    }
    case "ZodNever":
    case "ZodUndefined":
    case "ZodVoid":
      return NOTHING;
    case "ZodArray":
      return { kind: "list", inner: def.type };
    case "ZodRecord":
      return { kind: "map", key: def.keyType, inner: def.valueType, loose: false };
    case "ZodTuple":
      return { kind: "tuple", items: def.items, rest: def.rest };
    case "ZodObject": {
      const loose = def.unknownKeys === "passthrough";
      return { kind: "record", fields: def.shape(), rest: def.catchall, loose };
    }
    case "ZodUnion":
    case "ZodDiscriminatedUnion":
      return { kind: "union", options: def.options };
    case "ZodIntersection":
      return { kind: "intersection", left: def.left, right: def.right };
    case "ZodNullable":
      return { kind: "nullable", inner: def.innerType };
    case "ZodCatch":
      return { kind: "catch", inner: def.innerType };
    case "ZodOptional":
    case "ZodDefault":
    case "ZodReadonly":
      return { kind: "wrapper", inner: def.innerType };
    case "ZodBranded":
      return { kind: "wrapper", inner: def.type };
    case "ZodLazy":
      return { kind: "wrapper", inner: def.getter() };
    case "ZodPipeline":
      return piped(def);
    case "ZodEffects":
      // A preprocessor expects the value as written, as in `(text) => text === "true"`.
      return { kind: def.effect.type === "preprocess" ? "keys_of" : "wrapper", inner: def.schema };
    default:
      return ANY;
  }
}
