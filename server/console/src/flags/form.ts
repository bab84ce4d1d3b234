// One flag as the fields of a form, and back. Whatever the form does not touch is saved as it was stored.

import { numberOrText, stringify } from "../value/json";
import {
  type Fields,
  Numeral,
  type Optional,
  type Value,
  isContainer,
  isFields,
  isSame,
  textOf,
  withKey,
} from "../value/value";
import { FormError, type Row, groupsOf, jsonOf, whenOf } from "./conditions";

export const KINDS = {
  switch: "On or off",
  text: "Variants of text",
  number: "Variants of numbers",
  json: "Variants of JSON",
} as const;
export type Kind = keyof typeof KINDS;

export interface Variant {
  /** What the rest of the form calls it, so that it can be renamed. It is the stored name, if it has one. */
  id: string;
  name: string;
  text: string;
  stored?: Value;
}

export interface Share {
  /** A variant's id. */
  id: string;
  text: string;
}

export interface Rule {
  description: string;
  groups: Row[][];
  /** A variant's id, or `undefined` for a split. */
  serve?: string;
  shares: Share[];
  by: string;
  stored?: Fields;
}

export interface Form {
  key: string;
  kind: Kind;
  description: string;
  /** A variant's id. */
  default: string;
  percentage: string;
  allow: string;
  deny: string;
  variants: Variant[];
  rules: Rule[];
  /** The whole flag, if the fields above cannot say it, as for one in flagd's format. */
  json?: string;
}

/** The new value of each field that an edit changes. `undefined` removes one. */
export type Changes = Map<string, Optional>;

const SWITCH: Variant[] = ["on", "off"].map((name) => ({ id: name, name, text: "" }));
const FIELDS = ["description", "variants", "default", "percentage", "allow", "deny", "rules", "killed"];
/** No stored name starts with it. */
const NEW_ID = "\0";
let newIds = 0;

export function newVariant(): Variant {
  return { id: `${NEW_ID}${newIds++}`, name: "", text: "" };
}

export function variantsOf({ kind, variants }: Form): Variant[] {
  return kind === "switch" ? SWITCH : variants;
}

export function nameOf(form: Form, id: string): string {
  return (
    variantsOf(form)
      .find((variant) => variant.id === id)
      ?.name.trim() ?? (id.startsWith(NEW_ID) ? "" : id)
  );
}

/** `flag` has a mark in the place of each secret. */
export function formOf(key: string, flag: Optional): Form {
  const fields = withKey(flag, "killed", undefined);
  const [stored, rules] = [fields.get("variants"), fields.get("rules") ?? []];
  const kind = isFields(stored) ? kindOf([...stored.values()]) : "switch";
  const lists = ["allow", "deny"].map((name) => fields.get(name) ?? []);
  const [allow = "", deny = ""] = lists.map((ids) => (Array.isArray(ids) ? ids.map(textOf).join("\n") : ""));
  const ruleForms = Array.isArray(rules) ? rules.map((rule) => ruleOf(kind, rule)) : [undefined];
  const isPlain =
    [...fields.keys()].every((name) => FIELDS.includes(name)) &&
    (stored === undefined || isFields(stored)) &&
    lists.every((ids) => Array.isArray(ids) && ids.every((id) => /^.+$/.test(textOf(id)))) &&
    !["description", "default", "percentage"].some((name) => isContainer(fields.get(name))) &&
    !ruleForms.includes(undefined);
  return {
    key,
    kind,
    description: textOf(fields.get("description")),
    default: idOf(kind, fields.get("default") ?? (kind === "switch" ? false : "")),
    percentage: textOf(fields.get("percentage")),
    allow,
    deny,
    variants: [...(isFields(stored) ? stored : [])].map(([name, value]) => {
      return { id: name, name, text: variantText(kind, value), stored: value };
    }),
    rules: ruleForms.filter((rule) => rule !== undefined),
    json: isPlain ? undefined : indented(fields),
  };
}

function kindOf(values: Value[]): Kind {
  if (values.some((value) => typeof value !== "string" && !(value instanceof Numeral))) return "json";
  return values.some((value) => value instanceof Numeral) ? "number" : "text";
}

function variantText(kind: Kind, value: Value): string {
  return kind === "json" ? stringify(value) : textOf(value);
}

function idOf(kind: Kind, name: Value): string {
  const text = textOf(name);
  return kind === "switch" && (text === "true" || text === "false") ? (text === "true" ? "on" : "off") : text;
}

/** `undefined` if a form cannot say it. */
function ruleOf(kind: Kind, stored: Value): Rule | undefined {
  if (!isFields(stored) || stored.has("serve") === stored.has("split")) return undefined;
  const [groups, serve, split = []] = [groupsOf(stored.get("when")), stored.get("serve"), stored.get("split")];
  const parts = Array.isArray(split) ? split : [split];
  if (!groups || !parts.every(isFields)) return undefined;
  const shares = parts.flatMap((part) =>
    [...part].map(([name, share]) => ({ id: idOf(kind, name), text: textOf(share) })),
  );
  if (new Set(shares.map(({ id }) => id)).size < shares.length) return undefined;
  const [description, by] = [textOf(stored.get("description")), textOf(stored.get("by"))];
  return { description, groups, serve: serve === undefined ? undefined : idOf(kind, serve), shares, by, stored };
}

function indented(value: Value, margin = ""): string {
  const [line, inner] = [stringify(value), `${margin}  `];
  if (!isContainer(value) || (margin && margin.length + line.length <= 70)) return line;
  const parts = isFields(value)
    ? [...value].map(([key, child]) => `${JSON.stringify(key)}: ${indented(child, inner)}`)
    : value.map((item) => indented(item, inner));
  return `${line.charAt(0)}\n${parts.map((part) => inner + part).join(",\n")}\n${margin}${line.slice(-1)}`;
}

/** What `form` changes in `flag`. It throws a `FormError`. */
export function changesOf(form: Form, flag: Optional): Changes {
  const original = formOf(form.key, flag);
  const changes = differences(fieldsOf(original, flag, original), fieldsOf(form, flag, original));
  if (changes.has("killed")) throw new FormError("Leave out “killed”: only Kill and Revive change it.");
  return changes;
}

export function withChanges(stored: Optional, changes: Changes): Fields {
  const fields = isFields(stored) ? stored : new Map<string, Value>();
  return [...changes].reduce((fields, [name, value]) => withKey(fields, name, value), fields);
}

function differences(before: Changes, after: Changes): Changes {
  const names = new Set([...after.keys(), ...before.keys()]);
  return new Map(
    [...names].filter((name) => !isSame(before.get(name), after.get(name))).map((name) => [name, after.get(name)]),
  );
}

function fieldsOf(form: Form, flag: Optional, original: Form): Changes {
  if (form.json !== undefined) {
    const fields = jsonOf(form.json, "The definition");
    if (!isFields(fields)) throw new FormError("The definition must be a JSON object.");
    return fields;
  }
  const isSwitch = form.kind === "switch";
  // An id that is stored keeps its spaces and its type.
  const ids = (name: "allow" | "deny") => {
    const stored = isFields(flag) ? flag.get(name) : undefined;
    const known = new Map(Array.isArray(stored) ? stored.map((id) => [textOf(id), id]) : []);
    const lines = form[name].split("\n").filter((line) => line.trim() !== "");
    return isSwitch && lines.length > 0 ? lines.map((line) => known.get(line) ?? line.trim()) : undefined;
  };
  const rules = form.rules.map((rule) => {
    const was = rule.stored && ruleOf(original.kind, rule.stored);
    const before = was ? ruleFields(original, was) : new Map<string, Optional>();
    return withChanges(rule.stored, differences(before, ruleFields(form, rule)));
  });
  return new Map<string, Optional>([
    ["description", form.description || undefined],
    ["variants", isSwitch ? undefined : variantFields(form)],
    ["default", served(form, form.default)],
    ["percentage", isSwitch && form.percentage.trim() ? numberOrText(form.percentage.trim()) : undefined],
    ["allow", ids("allow")],
    ["deny", ids("deny")],
    ["rules", rules.length > 0 ? rules : undefined],
  ]);
}

function served(form: Form, id: string): Value {
  return form.kind === "switch" && (id === "on" || id === "off") ? id === "on" : nameOf(form, id);
}

function variantFields({ kind, variants }: Form): Fields {
  const fields: Fields = new Map();
  for (const { id, name: typed, text, stored } of variants) {
    const name = typed === id ? id : typed.trim();
    if (!name) throw new FormError("A variant needs a name.");
    if (fields.has(name)) throw new FormError(`Two variants are named ${name}.`);
    if (stored !== undefined && text === variantText(kind, stored)) fields.set(name, stored);
    else if (kind === "json") fields.set(name, jsonOf(text, `The value of ${name}`));
    else fields.set(name, kind === "number" ? numberOrText(text.trim()) : text || name);
  }
  return fields;
}

function ruleFields(form: Form, { description, groups, serve, shares, by, stored }: Rule): Changes {
  const typed = shares.filter(({ text }) => text.trim() !== "");
  const parts = typed.map(({ id, text }): [string, Value] => [nameOf(form, id), numberOrText(text.trim())]);
  // A split keeps its form, since a map and a list give their customers to the variants in different orders.
  const isMap = stored?.has("split") ? isFields(stored.get("split")) : form.kind === "switch";
  const split = isMap ? new Map(parts) : parts.map((part) => new Map([part]));
  return new Map<string, Optional>([
    ["description", description || undefined],
    ["when", whenOf(groups)],
    ["serve", serve === undefined ? undefined : served(form, serve)],
    ["split", serve === undefined ? split : undefined],
    ["by", (serve === undefined && by.trim()) || undefined],
  ]);
}

/** A rule's shares, and then an empty one for each variant that has none. */
export function sharesOf(form: Form, { shares }: Rule): Share[] {
  const others = variantsOf(form).filter(({ id }) => !shares.some((share) => share.id === id));
  return [...shares, ...others.map(({ id }) => ({ id, text: "" }))];
}
