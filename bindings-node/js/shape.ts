// Translates a schema into the core's description of what each field expects.
import { wrongType } from "./arguments.js";
import { checkDefault, defaultOf, factsOf, holdsSecret, isRequired, rawDefault, type Facts } from "./facts.js";
import { compiledShape } from "./json-schema.js";
import { SharedDefaults } from "./shared-defaults.js";
import { standardPlan } from "./standard-schema.js";
import type { Schema } from "./types.js";
import { describe, isZodSchema, type Description } from "./zod.js";

type Shape = string | Record<string, unknown>;

export interface Issue {
  path: PropertyKey[];
  message: string;
}

export type Outcome<T> = { success: true; data: T } | { success: false; error: { issues: Issue[] } };

export interface Plan {
  /** The core's shape, as JSON. */
  readonly shape: string;
  /** The core's handle of a JSON Schema, which stands in place of `shape`. */
  readonly compiled?: unknown;
  /** True when the schema rebuilds every container, so neither callers nor callbacks see its input. */
  readonly copiesInput: boolean;
  /** True when the shape lacks a default because that differs each time it is made. */
  readonly generatesDefaults?: boolean;
  /** The objects that its settings would otherwise share with the schema. */
  readonly sharedDefaults?: SharedDefaults;
  /** Runs the schema's own library. */
  readonly parse: (input: unknown) => Outcome<unknown>;
}

/** Only a schema that generates new schemas without end gets this far; the rest is unconverted. */
const MOST_SCHEMAS = 20_000;

const plans = { section: new WeakMap<object, Plan>(), load: new WeakMap<object, Plan>() };

/** Only the shape for a load has the defaults and the descriptions. */
export function planFor(schema: object, use: "section" | "load" = "section"): Plan {
  let plan = plans[use].get(schema);
  if (plan === undefined) {
    if (isZodSchema(schema)) plan = new Translation(use === "load").run(schema as Schema<unknown>);
    plan ??= jsonSchemaPlan(schema) ?? standardPlan(schema);
    if (plan === undefined) throw wrongType("schema", "a zod schema, a Standard Schema or a JsonSchema", schema);
    plans[use].set(schema, plan);
  }
  return plan;
}

/** The core has done all the checking by the time that `parse` is called. */
function jsonSchemaPlan(schema: object): Plan | undefined {
  const compiled = compiledShape(schema);
  if (compiled === undefined) return undefined;
  return { shape: "", compiled, copiesInput: false, parse: (data) => ({ success: true, data }) };
}

/** Gives each schema a numbered definition, which makes recursion and sharing plain references. */
class Translation {
  readonly #numbers = new Map<object, number>();
  readonly #isForLoad: boolean;
  readonly #sharedDefaults = new SharedDefaults();
  #copiesInput = true;
  #generatesDefaults = false;

  constructor(isForLoad: boolean) {
    this.#isForLoad = isForLoad;
  }

  run(root: Schema<unknown>): Plan {
    this.#refer(root);
    const shapes: Shape[] = [];
    // Translating one schema adds its children to the map, and so to this loop.
    for (const schema of this.#numbers.keys()) shapes.push(this.#translate(this.#look(schema)));
    const own = this.#isForLoad ? undefined : defaultOf(root);
    return {
      shape: JSON.stringify(own === undefined ? shapes : { forms: shapes, default: own }),
      copiesInput: this.#copiesInput,
      generatesDefaults: this.#generatesDefaults,
      sharedDefaults: this.#sharedDefaults,
      parse: (input) => root.safeParse(input) as Outcome<unknown>,
    };
  }

  #look(schema: object): Description {
    checkDefault(schema);
    if (this.#isForLoad) this.#noteDefault(schema);
    return look(schema);
  }

  #noteDefault(schema: object): void {
    if (schema instanceof Overlap) for (const side of [schema.left, schema.right]) this.#noteDefault(side);
    this.#sharedDefaults.add(rawDefault(schema));
  }

  #facts(field: object): Facts {
    if (field instanceof Overlap) {
      const [left, right] = [this.#facts(field.left), this.#facts(field.right)];
      return { ...left, required: left.required || right.required, secret: left.secret ?? right.secret };
    }
    if (!this.#isForLoad) return { required: isRequired(field), secret: holdsSecret(field) };
    const { isGenerated, ...facts } = factsOf(field);
    this.#generatesDefaults ||= isGenerated;
    return facts;
  }

  #refer(schema: object): Shape {
    if (!this.#numbers.has(schema)) {
      if (this.#numbers.size >= MOST_SCHEMAS) return this.#exposed("any");
      this.#numbers.set(schema, this.#numbers.size);
    }
    return { ref: this.#numbers.get(schema) };
  }

  #exposed(shape: Shape): Shape {
    this.#copiesInput = false;
    return shape;
  }

  #translate(schema: Description): Shape {
    switch (schema.kind) {
      case "any":
        return this.#exposed("any");
      case "string":
        return schema.coerce ? "as_written" : "string";
      case "number":
      case "safe_int":
      case "big_int":
      case "bool":
        return schema.coerce ? { coerced: schema.kind } : schema.kind;
      case "duration":
      case "byte_size":
        return schema.kind;
      case "literal":
        return literal(schema.values);
      case "wrapper":
        return this.#translate(this.#look(schema.inner));
      case "list":
      case "nullable":
        return { [schema.kind]: this.#refer(schema.inner) };
      case "map": {
        const values = this.#refer(schema.inner);
        return schema.loose ? this.#exposed(mapOf(schema.key, { lenient: values })) : mapOf(schema.key, values);
      }
      case "keys_of":
        return this.#exposed({ keys_of: this.#refer(schema.inner) });
      case "catch":
        return this.#exposed({ lenient: this.#refer(schema.inner) });
      case "tuple":
        return this.#tuple(schema.items, schema.rest);
      case "union":
        return { union: schema.options.map((option) => this.#refer(option)) };
      case "intersection":
        // zod merges the two results, and may keep parts of the input in doing so.
        return this.#exposed(this.#translate(intersect(schema.left, schema.right)));
      case "record": {
        const fields = Object.entries(schema.fields).map(([key, of]) => [key, this.#refer(of), this.#facts(of)]);
        // Unknown keys are zod's to refuse: its message names them.
        const rest = schema.rest && !acceptsNothing(schema.rest) ? this.#refer(schema.rest) : undefined;
        const shape = { record: { fields, rest: rest ?? (schema.loose ? "any" : undefined) } };
        return schema.loose ? this.#exposed(shape) : shape;
      }
    }
  }

  #tuple(items: readonly object[], rest: object | null | undefined): Shape {
    const shapes = items.map((item) => this.#refer(item));
    return rest ? { tuple_rest: [shapes, this.#refer(rest)] } : { tuple: shapes };
  }
}

/** Stands for a schema that the user never wrote: where two others overlap. */
class Overlap {
  constructor(
    readonly left: object,
    readonly right: object,
  ) {}
}

function look(schema: object): Description {
  return schema instanceof Overlap ? intersect(schema.left, schema.right) : describe(schema);
}

/** One description that converts what either side expects. */
function intersect(left: object, right: object): Description {
  const a = unwrap(left);
  const b = unwrap(right);
  if (a.kind === "union") return { ...a, options: a.options.map((o) => new Overlap(o, right)) };
  if (b.kind === "union") return { ...b, options: b.options.map((o) => new Overlap(left, o)) };
  if (a.kind === "nullable") return { ...a, inner: new Overlap(a.inner, right) };
  if (b.kind === "nullable") return { ...b, inner: new Overlap(left, b.inner) };
  if (a.kind === "list" && b.kind === "list") return { ...a, inner: new Overlap(a.inner, b.inner) };
  if (a.kind === "record" && b.kind === "map") return { ...a, rest: b.inner };
  if (a.kind === "map" && b.kind === "record") return { ...b, rest: a.inner };
  if (a.kind !== "record" || b.kind !== "record") return a.kind === "any" || a.kind === "keys_of" ? b : a;
  const fields = new Map(Object.entries(a.fields));
  for (const [key, field] of Object.entries(b.fields)) {
    const other = fields.get(key);
    fields.set(key, other ? new Overlap(other, field) : field);
  }
  const rest = a.rest && !acceptsNothing(a.rest) ? a.rest : b.rest;
  return { ...a, fields: Object.fromEntries(fields), rest };
}

/** Keys that are listed are fields too, so that a variable finds their spelling. */
function mapOf(key: object, values: Shape): Shape {
  const fields = [...new Set(listedKeys(key))].map((name) => [name, values]);
  // As a union it is no section, which would be supplied if it were absent.
  return fields.length > 0 ? { union: [{ record: { fields, rest: values } }, { map: values }] } : { map: values };
}

function listedKeys(key: object): string[] {
  const type = unwrap(key);
  if (type.kind === "union") return type.options.flatMap(listedKeys);
  return type.kind === "literal" ? type.values.filter((value) => typeof value === "string") : [];
}

function literal(values: readonly unknown[]): Shape {
  const inJson = (value: unknown): boolean =>
    value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);
  const shape = { literal: values.filter(inJson) };
  if (values.some((value) => typeof value === "bigint")) return { union: [shape, "big_int"] };
  return values.every((value) => value === undefined || inJson(value)) ? shape : { lenient: shape };
}

function acceptsNothing(schema: object): boolean {
  const description = describe(schema);
  return description.kind === "literal" && description.values.length === 0;
}

function unwrap(schema: object): Description {
  const description = look(schema);
  if (description.kind === "intersection") return intersect(description.left, description.right);
  return description.kind === "wrapper" ? unwrap(description.inner) : description;
}
