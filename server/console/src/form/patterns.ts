// The server checks patterns, and accepts some that JavaScript cannot compile. The form needs them only to choose
// which fields to draw, so it can do without one.

import type { RJSFSchema } from "@rjsf/utils";

/** Keywords that hold data, in which nothing is a keyword. */
const DATA = ["const", "enum", "default", "examples"];
/** Keywords that hold a schema under each of several names. */
const NAMED = ["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"];

/** The schema with each pattern as JavaScript spells it, and without those that it has no spelling for. */
export function withUsablePatterns(schema: RJSFSchema): RJSFSchema {
  return rewritten(schema) as RJSFSchema;
}

function rewritten(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(rewritten);
  return mapEntries(schema, (keyword, held) => {
    if (keyword === "pattern" && typeof held === "string") return [keyword, usable(held) ?? ""];
    if (!NAMED.includes(keyword)) return [keyword, DATA.includes(keyword) ? held : rewritten(held)];
    const isPattern = keyword === "patternProperties";
    return [keyword, mapEntries(held, (name, member) => [isPattern ? usable(name) : name, rewritten(member)])];
  });
}

/** An entry that is given no key is left out. */
function mapEntries(object: unknown, change: (key: string, held: unknown) => [string | undefined, unknown]): unknown {
  if (typeof object !== "object" || object === null) return object;
  const entries = Object.entries(object).map(([key, held]) => change(key, held));
  return Object.fromEntries(entries.filter((entry): entry is [string, unknown] => entry[0] !== undefined));
}

function usable(pattern: string): string | undefined {
  // Other dialects let any punctuation be escaped.
  const inHex = (escape: string, sign: string) =>
    /[ -/:-@[-`{-~]/.test(sign) ? `\\x${sign.charCodeAt(0).toString(16)}` : escape;
  const spelt = pattern.replace(/\\(.)/gs, inHex).replaceAll("(?P<", "(?<");
  try {
    new RegExp(spelt, "u");
    return spelt;
  } catch {
    return undefined;
  }
}
