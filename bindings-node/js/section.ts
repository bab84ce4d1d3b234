import { checkString } from "./arguments.js";
import { copy } from "./copy.js";
import { ConfigError } from "./errors.js";
import { command, type Listener } from "./host.js";
import { addon } from "./native.js";
import { planFor } from "./shape.js";
import type { ConfigValue, Schema } from "./types.js";
import type { SectionInput, View } from "./view.js";

interface ZodIssue {
  path: PropertyKey[];
  message: string;
}

type Outcome<T> = { success: true; data: T } | { success: false; error: { issues: ZodIssue[] } };

/** The core converts a section once per view; zod validates it on every call. */
export function readSection<T>(view: View, path: string, schema: Schema<T>): T {
  const input = view.sections.get(schema)?.get(path) ?? convert(view, path, schema);
  const outcome = validate(schema, input.shareable ? input.value : copy(input.value));
  return outcome.success ? outcome.data : fail(view, path, schema, outcome);
}

function convert(view: View, path: string, schema: Schema<unknown>): SectionInput {
  checkString("path", path);
  const plan = planFor(schema);
  const [value, valid] = addon.section(view.handle.id, path, plan.shape);
  // zod runs even so, for the error to list its findings beside the core's.
  if (!valid) fail(view, path, schema, validate(schema, value));
  const input = { value, shareable: plan.copiesInput };
  view.rememberSection(schema, path, input);
  return input;
}

/** Gives the core's handle of the types in a schema. */
export function shapeOf(schema: object): unknown {
  return command("shape", planFor(schema).shape);
}

export function sectionListener<T>(schema: Schema<T>, callback: (before: T, after: T) => unknown): Listener {
  const prepare = (value: ConfigValue): T => {
    const outcome = validate(schema, value, false);
    if (!outcome.success) throw new Error("its schema refuses a section that it accepted before");
    return outcome.data;
  };
  return { callback, prepare, check: (value) => issuesOf(validate(schema, value, false)) };
}

function validate<T>(schema: Schema<T>, value: ConfigValue, passesConfigErrors = true): Outcome<T> {
  try {
    return schema.safeParse(value) as Outcome<T>;
  } catch (thrown) {
    if (thrown instanceof ConfigError && passesConfigErrors) throw thrown;
    // What a transform throws may hold the value: only its message goes on, for the core to scrub.
    const message = thrown instanceof Error ? thrown.message : "the schema threw a non-error";
    return { success: false, error: { issues: [{ path: [], message }] } };
  }
}

function fail(view: View, path: string, schema: object, outcome: Outcome<unknown>): never {
  return command("refuse_section", view.handle, path, shapeOf(schema), issuesOf(outcome)) as never;
}

function issuesOf(outcome: Outcome<unknown>): unknown[] {
  return outcome.success ? [] : outcome.error.issues.map(toIssue);
}

function toIssue({ path, message }: ZodIssue): [steps: (string | number)[], message: string] {
  const isIndex = (step: PropertyKey): step is number => Number.isInteger(step) && Number(step) >= 0;
  return [path.map((step) => (isIndex(step) ? step : String(step).toWellFormed())), message.toWellFormed()];
}
