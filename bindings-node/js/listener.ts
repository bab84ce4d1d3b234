// The two kinds of subscription, in the one form that a live configuration serves.
import { ChangeEvent } from "./change-event.js";
import type { Issue, LeafFields, SectionPair } from "./native.js";
import { issuesOf, validate } from "./section.js";
import { planFor } from "./shape.js";
import type { ConfigValue, Schema } from "./types.js";

export interface Listener {
  readonly path: string;
  /** Present for a section, which every change must leave valid. */
  readonly section?: { readonly shape: string; check(value: ConfigValue): Issue[] };
  /** The call of the callback for an event. Making it ready can run users' code too, in a schema. */
  prepare(event: LeafFields | SectionPair): () => unknown;
}

export function leafListener(path: string, callback: (event: ChangeEvent) => unknown): Listener {
  return { path, prepare: (event) => () => callback(ChangeEvent.of(event as LeafFields)) };
}

export function sectionListener<T>(path: string, schema: Schema<T>, callback: (a: T, b: T) => unknown): Listener {
  const parse = (value: ConfigValue): T => {
    const outcome = validate(schema, value, false);
    if (!outcome.success) throw new Error("its schema refuses a section that it accepted before");
    return outcome.data;
  };
  return {
    path,
    section: { shape: planFor(schema).shape, check: (value) => issuesOf(validate(schema, value, false)) },
    prepare(event) {
      const [before, after] = (event as SectionPair).map(parse) as [T, T];
      return () => callback(before, after);
    },
  };
}
