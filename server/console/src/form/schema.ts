// What the form needs to know of a schema: which fields to draw. Whether a value is valid is for the server to say.

import { type Schema as Matchable, dereference, validate } from "@cfworker/json-schema";
import {
  ADDITIONAL_PROPERTY_FLAG,
  type RJSFSchema,
  type SchemaUtilsType,
  type ValidatorType,
  createSchemaUtils,
  guessType,
  mergeSchemas,
} from "@rjsf/utils";

import { fromPlain } from "../value/json";
import { Numeral, type Optional, Secret, type Value, isContainer, isFields, isSame, isTemplate } from "../value/value";

export type Schema = RJSFSchema;
export type Utils = SchemaUtilsType<unknown>;

const EVERY_TYPE = ["string", "number", "boolean", "object", "array", "null"] as const;

export function asSchema(schema: unknown): Schema {
  return typeof schema === "object" && schema !== null && !Array.isArray(schema) ? schema : {};
}

/** The form library asks a validator which branch of a schema applies. Its usual one needs `eval`. */
export function utilsFor(root: Schema): Utils {
  const copy = structuredClone(root) as Matchable;
  const lookup = dereference(copy);
  const address = copy.__absolute_uri__ ?? "";
  for (const [uri, schema] of Object.entries(lookup)) {
    if (uri.startsWith(address)) lookup[uri.slice(address.length) || "#"] = schema;
  }
  const matcher: Pick<ValidatorType<unknown>, "isValid"> = {
    isValid: (schema, data) => data !== undefined && validate(data, schema as Matchable, "2020-12", lookup).valid,
  };
  return createSchemaUtils(matcher as ValidatorType<unknown>, root);
}

const plainOf = new WeakMap<object, unknown>();

/** A value as the form library reads it. Nothing is ever saved from this. */
export function toPlain(value: Optional): unknown {
  if (value instanceof Numeral) return Number(value.text);
  if (value instanceof Secret) return value.masked;
  if (!isContainer(value)) return value;
  if (!plainOf.has(value)) {
    const fields = (entries: [string, Value][]) =>
      Object.fromEntries(entries.map(([key, child]) => [key, toPlain(child)]));
    plainOf.set(value, isFields(value) ? fields([...value]) : value.map(toPlain));
  }
  return plainOf.get(value);
}

/** The properties that the schema names, without those that the form library adds for the value's other keys. */
export function declared(schema: Schema): Map<string, Schema> {
  const properties = Object.entries(schema.properties ?? {}).filter(([, property]) => property !== false);
  const all = properties.map(([key, property]) => [key, asSchema(property)] as const);
  return new Map(all.filter(([, property]) => !(ADDITIONAL_PROPERTY_FLAG in property)));
}

/** The values that a field is chosen from, if it is. */
export function choicesOf(schema: Schema): { value: Value; title?: string }[] | undefined {
  if ("const" in schema) return [{ value: fromPlain(schema.const) }];
  if (schema.enum) return schema.enum.map((value) => ({ value: fromPlain(value) }));
  const members = (schema.oneOf ?? schema.anyOf)?.map(asSchema);
  if (members?.every((member) => "const" in member || member.enum)) {
    return members.flatMap(
      (member) =>
        choicesOf(member)?.map(({ value }) => ({ value, title: "const" in member ? member.title : undefined })) ?? [],
    );
  }
  return schema.type === "boolean" ? [{ value: true }, { value: false }] : undefined;
}

export function typeOf(schema: Schema): string | undefined {
  if (typeof schema.type === "string") return schema.type;
  if (schema.type) return undefined;
  if (schema.properties ?? schema.additionalProperties ?? schema.patternProperties) return "object";
  return (schema.items ?? schema.prefixItems) ? "array" : undefined;
}

/** The alternatives of a union, of a list of types or of a schema with no type, each with what they share. */
export function variantsOf(utils: Utils, schema: Schema, value: Optional): Schema[] {
  const { oneOf, anyOf, ...rest } = schema;
  const shared: Schema = { ...rest, title: undefined };
  if (shared.properties) shared.properties = Object.fromEntries(declared(schema));
  const members = (oneOf ?? anyOf)?.map((member) => utils.retrieveSchema(asSchema(member), toPlain(value)));
  const own = (member: Schema) =>
    member.properties ? { ...member, properties: Object.fromEntries(declared(member)) } : member;
  if (members) return members.map((member) => mergeSchemas(shared, own(member)) as Schema);
  return (Array.isArray(schema.type) ? schema.type : EVERY_TYPE).map((type) => ({ ...shared, type }));
}

/** The properties with one possible value, which tell the variants of a union apart. */
export function tagsOf(schema: Schema): [string, Value][] {
  return [...declared(schema)].flatMap(([key, property]) => {
    const [only, other] = choicesOf(property) ?? [];
    return only && !other ? [[key, only.value]] : [];
  });
}

/** Whether the variant's fields can show the value, valid or not. */
export function canShow(variant: Schema, value: Optional): boolean {
  const type = typeOf(variant);
  if (value === undefined || type === undefined) return true;
  if (isFields(value)) {
    const agrees = ([key, tag]: [string, Value]) =>
      !value.has(key) || isTemplate(value.get(key)) || isSame(value.get(key), tag);
    return type === "object" && tagsOf(variant).every(agrees);
  }
  if (Array.isArray(value) || value === null) return type === guessType(value);
  return !["object", "array", "null"].includes(type);
}

export function closestVariant(utils: Utils, variants: Schema[], value: Optional): number {
  const able = variants.filter((variant) => canShow(variant, value));
  const closest = able.length > 1 && value !== undefined ? utils.getClosestMatchingOption(toPlain(value), able, 0) : 0;
  return Math.max(0, variants.indexOf(able[closest] ?? {}));
}

/** What a new item or variant starts as. No default is filled in: the component applies its own. */
export function blank(utils: Utils, unresolved: Schema): Value {
  const schema = utils.retrieveSchema(unresolved);
  const [choice] = choicesOf(schema) ?? [];
  if (choice) return schema.type === "boolean" && !("const" in schema) ? false : choice.value;
  const type = typeOf(schema);
  if (schema.oneOf ?? schema.anyOf ?? !type)
    return blank(utils, variantsOf(utils, schema, undefined)[0] ?? { type: "null" });
  if (type === "object") return new Map(tagsOf(schema));
  return type === "array" ? [] : type === "null" ? null : "";
}
