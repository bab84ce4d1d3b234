import type { Registry } from "@rjsf/utils";
import { type ReactNode, createContext, useContext } from "react";

import { afterRender } from "../hooks";
import { type Optional, type Path, formatPath } from "../value/value";
import { type Schema, toPlain } from "./schema";

/** One place in the value. Fields read and write through it, so the form library never rewrites what is stored. */
export interface Slot {
  path: Path;
  value: Optional;
  stored: Optional;
  set: (value: Optional) => void;
  /** Shown if the schema has no title. */
  name: string;
  /** A property that the schema names. Anything else is an item, which is removed rather than unset. */
  isProperty?: boolean;
  isRequired?: boolean;
  /** Buttons that move or remove it. */
  tools?: ReactNode;
  /** Chooses among the variants, which share one title. */
  picker?: ReactNode;
  title?: string;
}

export interface FormState {
  id: string;
  holdsFlags: boolean;
  /** The path of a field that must be drawn, however far down its list it is. */
  sought?: string;
  registry: Registry<unknown>;
  faults: ReadonlyMap<string, string[]>;
  canWrite: boolean;
}

const SlotContext = createContext<Slot | undefined>(undefined);
export const FormContext = createContext<FormState | undefined>(undefined);

export function useField(): Slot & FormState {
  const [slot, form] = [useContext(SlotContext), useContext(FormContext)];
  if (!slot || !form) throw new Error("a field is outside its form");
  return { ...slot, ...form };
}

export function fieldId(path: string): string {
  return `field-${encodeURIComponent(path)}`;
}

/** Focuses a field that is about to be drawn, or the first control inside it. */
export function focusSoon(path: Path): void {
  afterRender(() => {
    const field = document.getElementById(fieldId(formatPath(path)));
    (field?.querySelector<HTMLElement>("textarea, select") ?? field)?.focus();
  });
}

const ignore = () => undefined;

/** Has the form library resolve the schema and choose the field for it. */
export function Field({ schema, slot }: { schema: Schema; slot: Slot }) {
  const registry = useContext(FormContext)?.registry;
  const SchemaField = registry?.fields.SchemaField;
  if (!SchemaField) return null;
  return (
    <SlotContext.Provider value={slot}>
      <SchemaField
        name={slot.name}
        // The library draws nothing for an empty schema.
        schema={{ $comment: "", ...schema }}
        formData={toPlain(slot.value)}
        fieldPathId={{ $id: fieldId(formatPath(slot.path)), path: [...slot.path] }}
        registry={registry}
        onChange={ignore}
        onBlur={ignore}
        onFocus={ignore}
      />
    </SlotContext.Provider>
  );
}
