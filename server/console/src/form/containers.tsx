import { getMatchingPatternProperties } from "@rjsf/utils/lib/schema/retrieveSchema.js";
import { useState } from "react";

import { useShortened } from "../ui/parts";
import { type Optional, type Path, formatPath, isFields, isUnder, valueAt, withKey } from "../value/value";
import { Group, Row, SetEmpty, Tool, useControl, useTitle } from "./frames";
import { type Item, itemsOf, listOf, newItem } from "./items";
import { type Schema, asSchema, blank, declared } from "./schema";
import { Field, focusSoon, useField } from "./slot";

interface Props {
  schema: Schema;
}

/** Which of these keys or indexes leads to the field that is sought. */
function useSoughtAmong(steps: Path): number {
  const { path, sought } = useField();
  if (sought === undefined || (path.length > 0 && !isUnder(sought, formatPath(path)))) return -1;
  return steps.findIndex((step) => isUnder(sought, formatPath([...path, step])));
}

export function ObjectField({ schema }: Props) {
  const { path, value, stored, set, canWrite, registry } = useField();
  const properties = declared(schema);
  const others = isFields(value) ? [...value.keys()].filter((key) => !properties.has(key)) : [];
  const [listed, more] = useShortened(others, useSoughtAmong(others));
  if (!isFields(value) && path.length > 0) return <Absent schema={schema} />;

  const slotOf = (key: string) => ({
    path: [...path, key],
    name: key === "" ? '""' : key,
    value: valueAt(value, [key]),
    stored: valueAt(stored, [key]),
    set: (next: Optional) => set(withKey(value, key, next, stored)),
  });
  const schemaOf = (key: string): Schema => {
    const patterns = Object.values(getMatchingPatternProperties(schema, key) ?? {});
    return patterns.length > 0 ? { allOf: patterns } : asSchema(schema.additionalProperties);
  };
  const add = (key: string) => {
    if (valueAt(value, [key]) === undefined)
      slotOf(key).set(blank(registry.schemaUtils, properties.get(key) ?? schemaOf(key)));
    focusSoon([...path, key]);
  };
  const remove = (key: string) => {
    slotOf(key).set(undefined);
    focusSoon(path);
  };
  // Properties that refer to one definition all get its title.
  const titles = [...properties.values()].map(({ title }) => title);
  const titleOf = (key: string, { title }: Schema) =>
    title && titles.indexOf(title) !== titles.lastIndexOf(title) ? key : undefined;
  const isOpen = Boolean(schema.patternProperties ?? schema.additionalProperties ?? properties.size === 0);
  return (
    <Group schema={schema}>
      {[...properties].map(([key, property]) => (
        <Field
          key={key}
          schema={property}
          slot={{
            ...slotOf(key),
            title: titleOf(key, property),
            isProperty: true,
            isRequired: schema.required?.includes(key),
          }}
        />
      ))}
      {listed.map((key) => (
        <Field
          key={key}
          schema={schemaOf(key)}
          slot={{ ...slotOf(key), tools: <Tool sign="×" label={`Remove ${key}`} onClick={() => remove(key)} /> }}
        />
      ))}
      {more}
      {canWrite && isOpen && <NewKey schema={schema} onAdd={add} />}
    </Group>
  );
}

function NewKey({ schema, onAdd }: Props & { onAdd: (key: string) => void }) {
  const [key, setKey] = useState("");
  return (
    <form
      className="adder"
      onSubmit={(event) => {
        event.preventDefault();
        onAdd(key);
        setKey("");
      }}
    >
      <input
        aria-label={`New key in ${useTitle(schema)}`}
        placeholder="New key"
        required
        value={key}
        onChange={(event) => setKey(event.currentTarget.value)}
      />
      <button>Add key</button>
    </form>
  );
}

/** An object that is not set. */
function Absent({ schema }: Props) {
  const { path, value, set, canWrite, registry } = useField();
  const [title, { id }] = [useTitle(schema), useControl()];
  const add = () => {
    set(blank(registry.schemaUtils, schema));
    focusSoon(path);
  };
  return (
    <Row schema={schema}>
      <span className="hint fill">
        {value === undefined ? "Not set" : value === null ? "null" : "This is a list; see the YAML view."}
      </span>
      {canWrite && (
        <button id={id} aria-label={`Set ${title}`} onClick={add}>
          Set
        </button>
      )}
    </Row>
  );
}

export function ListField({ schema }: Props) {
  const { path, value, stored, set, canWrite, registry, isProperty } = useField();
  const title = useTitle(schema);
  const items = Array.isArray(value) ? itemsOf(value, stored) : [];
  const [listed, more] = useShortened([...items.entries()], useSoughtAmong([...items.keys()]));

  const tuple = (schema.prefixItems ?? (Array.isArray(schema.items) ? schema.items : [])) as unknown[];
  const rest = Array.isArray(schema.items) ? schema.additionalItems : schema.items;
  const schemaAt = (at: number) => asSchema(tuple[at] ?? rest);
  const change = (next: Item[], focused: number) => {
    set(next.length === 0 && stored === undefined && isProperty ? undefined : listOf(next, stored));
    focusSoon(focused < 0 ? path : [...path, focused]);
  };
  const field = ([at, item]: [number, Item]) => {
    const name = `${title} ${at + 1}`;
    const without = items.toSpliced(at, 1);
    const move = (to: number) => change(without.toSpliced(to, 0, item), to);
    const tools = (
      <>
        <Tool sign="↑" label={`Move ${name} up`} isOff={at === 0} onClick={() => move(at - 1)} />
        <Tool sign="↓" label={`Move ${name} down`} isOff={at === items.length - 1} onClick={() => move(at + 1)} />
        <Tool sign="×" label={`Remove ${name}`} onClick={() => change(without, Math.min(at, without.length - 1))} />
      </>
    );
    const setItem = (next: Optional) => set(listOf(items.with(at, { ...item, value: next ?? null }), stored));
    return (
      <Field
        key={item.origin}
        schema={schemaAt(at)}
        slot={{
          path: [...path, at],
          name,
          value: item.value,
          stored: valueAt(stored, [item.origin]),
          set: setItem,
          tools,
        }}
      />
    );
  };
  const add = () =>
    change([...items, newItem(blank(registry.schemaUtils, schemaAt(items.length)), items, stored)], items.length);
  return (
    <Group schema={schema}>
      {listed.map(field)}
      <div className="adder">
        {more}
        {canWrite && (items.length < tuple.length || rest !== false) && (
          <button aria-label={`Add item to ${title}`} onClick={add}>
            Add item
          </button>
        )}
        {!Array.isArray(value) && <SetEmpty title={title} empty={[]} />}
        {items.length === 0 && <span className="hint">{Array.isArray(value) ? "Empty" : "Not set"}</span>}
      </div>
    </Group>
  );
}
