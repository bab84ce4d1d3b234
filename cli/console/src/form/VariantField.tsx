import { useState } from "react";

import { type Optional, isFields, textOf } from "../value/value";
import { useTitle } from "./frames";
import { type Schema, blank, canShow, closestVariant, declared, tagsOf, typeOf, variantsOf } from "./schema";
import { Field, useField } from "./slot";

const TYPE_NAMES: Partial<Record<string, string>> = { string: "text", array: "list" };

/** A choice among the shapes that a value may have, and the fields of the chosen one. */
export function VariantField({ schema }: { schema: Schema }) {
  const field = useField();
  const { value, stored, registry, canWrite } = field;
  const utils = registry.schemaUtils;
  const title = useTitle(schema);
  const variants = variantsOf(utils, schema, value);
  // Once the user has acted, a half-typed value must not switch the form to another variant.
  const [held, hold] = useState(-1);
  const heldVariant = variants[held];
  const current = heldVariant && canShow(heldVariant, value) ? held : closestVariant(utils, variants, value);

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
          hold(at);
          field.set(valueFor(at));
        }}
      >
        {variants.map((variant, at) => (
          <option key={at} value={String(at)}>
            {nameOf(variant, at)}
          </option>
        ))}
      </select>
    </>
  );
  const set = (next: Optional) => {
    hold(current);
    field.set(next);
  };
  return <Field schema={variants[current] ?? {}} slot={{ ...field, set, title, picker }} />;
}

function nameOf(variant: Schema, at: number): string {
  const [tag] = tagsOf(variant);
  const type = typeOf(variant);
  if (variant.title ?? tag) return variant.title ?? textOf(tag?.[1]);
  return type === undefined || declared(variant).size > 0 ? `Option ${at + 1}` : (TYPE_NAMES[type] ?? type);
}
