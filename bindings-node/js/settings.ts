// The schema of a load, and the object that it makes of each version.
import { command } from "./host.js";
import { issuesOf, validate } from "./section.js";
import type { Plan } from "./shape.js";
import type { ConfigValue } from "./types.js";
import type { View } from "./view.js";

/** The id under which the core asks for the load's own schema to be run. */
export const SETTINGS_ID = Number.MAX_SAFE_INTEGER;

export function makeSettings(view: View): { readonly value: unknown } {
  // The core refuses a scope, and a load that had no schema, so there is a plan after this.
  const converted = command("settings", view.handle) as ConfigValue;
  const plan = view.plan as Plan;
  const outcome = validate(plan, converted);
  if (outcome.success) return { value: plan.sharedDefaults ? plan.sharedDefaults.detach(outcome.data) : outcome.data };
  return command("refuse_settings", view.handle, issuesOf(outcome)) as never;
}
