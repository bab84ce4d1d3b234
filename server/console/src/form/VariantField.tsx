import { useState } from "react";

import { stringify } from "../value/json";
import { type Optional, isFields, textOf } from "../value/value";
import { useTitle } from "./frames";
import {
  type Schema,
  type Utils,
  blank,
  canShow,
  choicesOf,
  closestVariant,
  declared,
  tagsOf,
  typeOf,
  variantsOf,
} from "./schema";
import { Field, useField } from "./slot";

const NAMES_IN_A_LABEL = 3;
const TYPE_NAMES: Partial<Record<string, string>> = { string: "text", array: "list" };

/** A choice among the shapes that a value may have, and the fields of the chosen one. */
export function VariantField({ schema }: { schema: Schema }) {
  const field = useField();
  const { value, stored, registry, canWrite } = field;
  const utils = registry.schemaUtils;
  const title = useTitle(schema);
  const variants = variantsOf(utils, schema, value);
  // Once the user has acted, a half-typed value must not switch the form to another variant.
  const [held, hold] = useState<{ at: number; value: Optional }>();
  const heldVariant = held && variants[held.at];
  const isHeld = heldVariant && (held.value === value || canShow(heldVariant, value));
  const current = isHeld ? held.at : closestVariant(utils, variants, value);
  const setAs = (at: number, next: Optional) => {
    hold({ at, value: next });
    field.set(next);
  };

  const valueFor = (at: number): Optional => {
    const variant = variants[at] ?? {};
    if (stored !== undefined && !isFields(value) && closestVariant(utils, variants, stored) === at) return stored;
    const fresh = blank(utils, variant);
    if (!isFields(fresh) || !isFields(value)) return fresh;
    // The keys that both variants have stay, and those that were stored for this one come back.
    const wasStored = isFields(stored) && closestVariant(utils, variants, stored) === at;
    const [kept, left] = [declared(variant), declared(variants[current] ?? {})];
    const shared = [...value].filter(([key]) => kept.has(key) || !left.has(key));
    return new Map([...(wasStored ? stored : []), ...shared, ...fresh]);
  };
  const picker = (
    <>
      {field.picker}
      <select
        className="picker"
        aria-label={`Kind of ${title}`}
        disabled={!canWrite}
        value={String(current)}
        onChange={(event) => {
          const at = Number(event.currentTarget.value);
          setAs(at, valueFor(at));
        }}
      >
        {variants.map((variant, at) => (
          <option key={at} value={String(at)}>
            {nameOf(utils, variant)}
          </option>
        ))}
      </select>
    </>
  );
  const set = (next: Optional) => setAs(current, next);
  return <Field schema={variants[current] ?? {}} slot={{ ...field, set, title, picker }} />;
}

function nameOf(utils: Utils, variant: Schema): string {
  const [tag] = tagsOf(variant);
  if (variant.title ?? tag) return variant.title ?? textOf(tag?.[1]);
  const [type, choices] = [typeOf(variant), choicesOf(variant)];
  if (choices && type !== "boolean")
    return some(
      choices.map(({ value }) => textOf(value) || stringify(value)),
      " | ",
    );
  if (variant.oneOf ?? variant.anyOf ?? Array.isArray(variant.type)) {
    // A union that holds itself has no end, so only its own members are named.
    const flat = (member: Schema) => nameOf(utils, { ...member, oneOf: undefined, anyOf: undefined });
    return some(variantsOf(utils, variant, undefined).map(flat), " or ");
  }
  const keys = [...new Set([...(variant.required ?? []), ...declared(variant).keys()])];
  if (keys.length > 0) return `with ${some(keys, ", ")}`;
  return type === undefined ? "anything" : (TYPE_NAMES[type] ?? type);
}

function some(names: string[], separator: string): string {
  return [...names.slice(0, NAMES_IN_A_LABEL), ...(names.length > NAMES_IN_A_LABEL ? ["…"] : [])].join(separator);
}
