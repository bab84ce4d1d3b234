// Schemas of other libraries than zod, by the interfaces at https://standardschema.dev.
import { command, isThenable } from "./host.js";
import type { Outcome, Plan } from "./shape.js";
import { SharedDefaults } from "./shared-defaults.js";

/** A Standard Schema that can also give its JSON Schema, as ArkType's can, and whose output is `T`. */
export interface StandardSchema<T> {
  /** What the standard asks of a schema. */
  readonly "~standard": {
    readonly validate: (value: unknown) => unknown;
    readonly jsonSchema: { readonly input: (options: { target: "draft-2020-12" }) => object };
    readonly types?: { readonly output: T } | undefined;
  };
}

interface Result {
  value?: unknown;
  issues?: readonly { message: string; path?: readonly Step[] }[];
}

type Step = PropertyKey | { key: PropertyKey };

const keyOf = (step: Step): PropertyKey => (typeof step === "object" ? step.key : step);

/**
 * The core reads the types in the JSON Schema, and the schema's own library validates.
 * @internal
 */
export function standardPlan(schema: unknown): Plan | undefined {
  const standard = (schema as Partial<StandardSchema<unknown>> | null | undefined)?.["~standard"];
  if (standard === undefined) return undefined;
  if (!("jsonSchema" in (standard as object))) {
    throw new TypeError("this Standard Schema cannot give its JSON Schema; for Valibot, use toStandardJsonSchema");
  }
  const parse = (input: unknown): Outcome<unknown> => {
    const result = standard.validate(input);
    if (isThenable(result)) {
      // Nobody will wait for it, and an unhandled rejection would end the process.
      result.then(undefined, () => undefined);
      throw new TypeError("the schema must be synchronous");
    }
    const { value, issues } = result as Result;
    if (!issues) return { success: true, data: value };
    const plain = Array.from(issues, ({ message, path = [] }) => ({ message, path: Array.from(path, keyOf) }));
    return { success: false, error: { issues: plain } };
  };
  const sharedDefaults = new SharedDefaults();
  const json = JSON.stringify(standard.jsonSchema.input({ target: "draft-2020-12" }), (key, value: unknown) => {
    if (key === "default") sharedDefaults.add(value);
    return value;
  });
  return { shape: command("jsonschema_types", json) as string, copiesInput: false, sharedDefaults, parse };
}
