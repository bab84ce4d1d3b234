// JSON Schemas, which the core checks, and the export of a model as one.
import { checkPath, wrongType } from "./arguments.js";
import { command } from "./host.js";
import type { StandardSchema } from "./standard-schema.js";
import type { ConfigValue } from "./types.js";
import { describe, isZodSchema, traitsOf } from "./zod.js";

const shapes = new WeakMap<object, unknown>();

/** The file that a document was read from, for its errors to name. */
const files = new WeakMap<object, string>();

/**
 * A JSON Schema, for `Config.load`, `getSection` and `onSectionChange`. A valid value is given as plain data, with its
 * defaults, and with each duration in milliseconds. `T` is its type, which nothing checks against the schema.
 */
// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- the calls that take it give a T
export class JsonSchema<T = Record<string, ConfigValue>> {
  /** Carries `T` for the compiler. It has no value. */
  declare protected readonly output: T;

  /** Compiles a schema of draft 4 to 2020-12. It throws a `ConfigError` if `schema` is not one. */
  constructor(schema: object) {
    if (typeof schema !== "object") throw wrongType("schema", "an object", schema);
    shapes.set(this, command("jsonschema_compile", JSON.stringify(schema), files.get(schema) ?? null));
  }

  /** Reads a schema from a JSON or YAML file. */
  static fromFile<T = Record<string, ConfigValue>>(path: string | URL): JsonSchema<T> {
    const file = checkPath("path", path);
    const document = JSON.parse(command("jsonschema_read", file) as string) as object;
    files.set(document, file);
    return new JsonSchema(document);
  }
}

/**
 * The core's handle of a schema, if it is a {@link JsonSchema}.
 * @internal
 */
export function compiledShape(schema: object): unknown {
  return shapes.get(schema);
}

const FORMATS: Partial<Record<string, string>> = { duration: "duration", byte_size: "byte-size" };

/** Gives the JSON Schema of a zod schema or a Standard Schema, in the spelling that every language reads alike. */
export function exportSchema(schema: StandardSchema<unknown>): Record<string, unknown> {
  const standard = (schema as Partial<StandardSchema<unknown>> | null | undefined)?.["~standard"];
  if (standard === undefined || !("jsonSchema" in (standard as object))) {
    throw wrongType("schema", "a schema that can give its JSON Schema, as those of zod 4.2 and later can", schema);
  }
  const override = ({ zodSchema, jsonSchema }: { zodSchema: object; jsonSchema: Record<string, unknown> }): void => {
    const format = FORMATS[describe(zodSchema).kind];
    if (format) jsonSchema.format = format;
    if (traitsOf(zodSchema).isSecret) jsonSchema.writeOnly = true;
  };
  const options = { target: "draft-2020-12", ...(isZodSchema(schema) && { libraryOptions: { override } }) } as const;
  const exported = JSON.stringify(standard.jsonSchema.input(options));
  return JSON.parse(command("jsonschema_export", exported) as string) as Record<string, unknown>;
}
