import { checkString, checkSyntax } from "./arguments.js";
import { copy } from "./copy.js";
import { ConfigError } from "./errors.js";
import { command, type Listener } from "./host.js";
import { addon } from "./native.js";
import { isInstance } from "./realm.js";
import { planFor, type Issue, type Outcome, type Plan } from "./shape.js";
import type { AnySchema, ConfigValue } from "./types.js";
import type { SectionInput, View } from "./view.js";

/** The core converts a section once per view; the schema validates it on every call. */
export function readSection<T>(view: View, path: string, schema: AnySchema<T>): T {
  const { plan, value } = view.sections.get(schema)?.get(path) ?? convert(view, path, schema);
  const outcome = validate(plan, plan.copiesInput ? value : copy(value));
  return outcome.success ? (outcome.data as T) : fail(view, path, plan, outcome);
}

function convert(view: View, path: string, schema: object): SectionInput {
  checkString("path", path);
  const plan = planFor(schema);
  const [value, valid] = plan.compiled
    ? [command("jsonschema_section", view.handle, checkSyntax("path", path), plan.compiled) as ConfigValue, true]
    : addon.section(view.handle.id, path, plan.shape);
  // The schema runs even so, for the error to list its findings beside the core's.
  if (!valid) fail(view, path, plan, validate(plan, value));
  const input = { value, plan };
  view.rememberSection(schema, path, input);
  return input;
}

/** Gives the core's handle of the types in a schema. */
export function shapeOf(plan: Plan): unknown {
  return plan.compiled ?? command("shape", plan.shape);
}

export function sectionListener(plan: Plan, callback: Listener["callback"]): Listener {
  const prepare = (value: ConfigValue): unknown => {
    const outcome = validate(plan, value, false);
    if (!outcome.success) throw new Error("its schema refuses a section that it accepted before");
    return outcome.data;
  };
  return { callback, prepare, check: (value) => issuesOf(validate(plan, value, false)) };
}

export function validate(plan: Plan, value: ConfigValue, passesConfigErrors = true): Outcome<unknown> {
  try {
    return plan.parse(value);
  } catch (thrown) {
    if (thrown instanceof ConfigError && passesConfigErrors) throw thrown;
    // What a transform throws may hold the value: only its message goes on, for the core to scrub.
    const message = isInstance(thrown, Error, "Error") ? thrown.message : "the schema threw a non-error";
    return { success: false, error: { issues: [{ path: [], message }] } };
  }
}

function fail(view: View, path: string, plan: Plan, outcome: Outcome<unknown>): never {
  return command("refuse_section", view.handle, path, shapeOf(plan), issuesOf(outcome)) as never;
}

export function issuesOf(outcome: Outcome<unknown>): unknown[] {
  return outcome.success ? [] : outcome.error.issues.map(toIssue);
}

function toIssue({ path, message }: Issue): [steps: (string | number)[], message: string] {
  const isIndex = (step: PropertyKey): step is number => Number.isInteger(step) && Number(step) >= 0;
  return [path.map((step) => (isIndex(step) ? step : String(step).toWellFormed())), message.toWellFormed()];
}
