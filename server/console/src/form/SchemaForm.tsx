import SchemaField from "@rjsf/core/lib/components/fields/SchemaField.js";
import { type FieldProps, RJSF_REF_CYCLE_KEY, type Registry, englishStringTranslator } from "@rjsf/utils";
import { Component, type ReactNode, useLayoutEffect, useMemo, useRef } from "react";

import { type Entry, type Fault, holdsFlags, messageOf } from "../api";
import type { Sought } from "../entry/draft";
import { afterRender } from "../hooks";
import { Notice } from "../ui/parts";
import { type Value, isContainer } from "../value/value";
import { ListField, ObjectField } from "./containers";
import { LeafField } from "./leaves";
import { withUsablePatterns } from "./patterns";
import { type Schema, asSchema, choicesOf, typeOf, utilsFor } from "./schema";
import { Field, FormContext, fieldId, useField } from "./slot";
import { VariantField } from "./VariantField";

type Props = FieldProps<unknown>;

const Nothing = () => null;

/** The library draws a union's own type beside its variants; here each variant includes what they share. */
function TypedField({ schema, childFieldPathId }: Props) {
  const { value } = useField();
  if (childFieldPathId) return null;
  if (choicesOf(schema)) return <LeafField schema={schema} />;
  const type = typeOf(schema);
  if (type === undefined) return <VariantField schema={schema} />;
  // A template may stand for a whole object or list.
  const isLeaf = value !== undefined && value !== null && !isContainer(value);
  if (type === "object" && !isLeaf) return <ObjectField schema={schema} />;
  return type === "array" && !isLeaf ? <ListField schema={schema} /> : <LeafField schema={schema} />;
}

/** An object's fields are drawn only once it is set, so a schema that refers to itself ends with the value. */
function CyclicSchemaField({ schema }: Props) {
  return <Field schema={{ ...schema, [RJSF_REF_CYCLE_KEY]: false }} slot={useField()} />;
}

function UnionField({ schema }: Props) {
  return choicesOf(schema) ? <LeafField schema={schema} /> : <VariantField schema={schema} />;
}

function registryFor(rootSchema: Schema): Registry<unknown> {
  const typed = ["Array", "Boolean", "Fallback", "Null", "Number", "Object", "String"].map(
    (type) => [`${type}Field`, TypedField] as const,
  );
  return {
    rootSchema,
    schemaUtils: utilsFor(rootSchema),
    fields: {
      ...Object.fromEntries(typed),
      SchemaField,
      CyclicSchemaField,
      AnyOfField: UnionField,
      OneOfField: UnionField,
    },
    templates: {
      FieldTemplate: ({ children }: { children: ReactNode }) => children,
      DescriptionFieldTemplate: Nothing,
      FieldErrorTemplate: Nothing,
      FieldHelpTemplate: Nothing,
    } as unknown as Registry<unknown>["templates"],
    widgets: {},
    formContext: {},
    translateString: englishStringTranslator,
    globalFormOptions: { idPrefix: "field", idSeparator: "-", experimental_componentUpdateStrategy: "always" },
  };
}

interface FormProps {
  base: Entry;
  value: Value;
  faults: Fault[];
  sought?: Sought;
  canWrite: boolean;
  onChange: (value: Value) => void;
}

function Fields({ base, value, faults: found, sought, canWrite, onChange }: FormProps) {
  // By its text, since another registry would make every field start afresh at each revision.
  const text = JSON.stringify(asSchema(base.schema));
  const registry = useMemo(() => registryFor(withUsablePatterns(JSON.parse(text) as Schema)), [text]);
  const faults = new Map<string, string[]>();
  for (const { path, message } of found) faults.set(path, [...(faults.get(path) ?? []), message]);
  const visited = useRef(sought);
  useLayoutEffect(() => {
    if (sought?.path === undefined || visited.current === sought) return;
    visited.current = sought;
    const id = fieldId(sought.path);
    afterRender(() => {
      const field = document.getElementById(id);
      field?.focus();
      field?.scrollIntoView({ block: "center" });
    });
  }, [sought]);
  const form = { id: base.id, holdsFlags: holdsFlags(base), sought: sought?.path, registry, faults, canWrite };
  return (
    <FormContext.Provider value={form}>
      <div className="card form">
        <Field
          schema={registry.rootSchema}
          slot={{ path: [], name: "Value", value, stored: base.value, set: (next) => onChange(next ?? null) }}
        />
      </div>
    </FormContext.Provider>
  );
}

/** The form for an entry's value. A schema that it cannot draw leaves the rest of the page working. */
export class SchemaForm extends Component<FormProps, { error?: string }> {
  override state: { error?: string } = {};

  static getDerivedStateFromError(error: unknown) {
    return { error: messageOf(error) };
  }

  override render() {
    if (this.state.error === undefined) return <Fields {...this.props} />;
    return <Notice tone="warn">This schema cannot be drawn as a form, so use the YAML view. {this.state.error}</Notice>;
  }
}
