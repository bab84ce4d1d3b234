// What surrounds a control: its title, badges, description and errors.

import type { ReactNode } from "react";

import { type Value, formatPath, isSame } from "../value/value";
import type { Schema } from "./schema";
import { fieldId, focusSoon, useField } from "./slot";

/** The attributes that tie a control to its frame. */
export function useControl() {
  const { path, faults, isRequired } = useField();
  const id = fieldId(formatPath(path));
  return {
    id,
    "aria-invalid": faults.has(formatPath(path)),
    "aria-required": isRequired,
    "aria-describedby": `${id}:about ${id}:faults`,
  };
}

export function useTitle(schema: Schema): string {
  const { title, name, isProperty } = useField();
  return title ?? (isProperty && schema.title ? schema.title : name);
}

function About({ schema }: { schema: Schema }) {
  const { path, isRequired, isProperty } = useField();
  const title = useTitle(schema);
  const key = path.at(-1);
  return (
    <span className="about" id={`${useControl().id}:about`}>
      {isProperty && key !== title && key !== title.toLowerCase() && <code className="hint">{key}</code>}
      {isRequired && <span className="hint">required</span>}
      {schema["x-restart"] === true && (
        <span className="badge warn" title="A running component gets a change only at its next start">
          needs restart
        </span>
      )}
      {schema.deprecated === true && <span className="badge">deprecated</span>}
      {schema.description && <span className="hint line">{schema.description}</span>}
    </span>
  );
}

function Faults() {
  const { path, faults } = useField();
  return (
    <div className="faults" id={`${useControl().id}:faults`}>
      {faults.get(formatPath(path))?.map((message, at) => (
        <p key={at}>{message}</p>
      ))}
    </div>
  );
}

function Tools({ title }: { title: string }) {
  const { path, value, set, tools, isProperty, isRequired, canWrite } = useField();
  const unset = () => {
    set(undefined);
    focusSoon(path);
  };
  return (
    <span className="tools">
      {canWrite && tools}
      {canWrite && isProperty && !isRequired && value !== undefined && (
        <Tool sign="×" label={`Unset ${title}`} onClick={unset} />
      )}
    </span>
  );
}

export function Tool({
  sign,
  label,
  isOff,
  onClick,
}: {
  sign: string;
  label: string;
  isOff?: boolean;
  onClick: () => void;
}) {
  return (
    <button className="quiet icon" aria-label={label} title={label} disabled={isOff} onClick={onClick}>
      {sign}
    </button>
  );
}

/** An empty text or list is a value, which hides the default. Typing cannot get there from a field that is not set. */
export function SetEmpty({ title, empty }: { title: string; empty: Value }) {
  const { path, set, canWrite } = useField();
  const setEmpty = () => {
    set(empty);
    focusSoon(path);
  };
  if (!canWrite) return null;
  return (
    <button className="quiet" aria-label={`Set ${title} to empty`} onClick={setEmpty}>
      Set empty
    </button>
  );
}

/** One control on a line. */
export function Row({ schema, children }: { schema: Schema; children: ReactNode }) {
  const { path, value, stored, picker } = useField();
  const title = useTitle(schema);
  const kinds = ["row", typeof path.at(-1) === "number" && "item", !isSame(value, stored) && "changed"];
  return (
    <div className={kinds.filter(Boolean).join(" ")}>
      <div className="name">
        <label htmlFor={useControl().id}>{title}</label>
        <About schema={schema} />
      </div>
      <div className="control">
        <div className="inputs">
          {picker}
          {children}
          <Tools title={title} />
        </div>
        <Faults />
      </div>
    </div>
  );
}

/** An object or a list. */
export function Group({ schema, children }: { schema: Schema; children: ReactNode }) {
  const { path, picker } = useField();
  const title = useTitle(schema);
  const { id } = useControl();
  return (
    <div id={id} role="group" aria-label={title} tabIndex={-1} className={path.length > 0 ? "group" : "root"}>
      {(path.length > 0 || picker) && (
        <div className="heading">
          <div className="name">
            <strong>{title}</strong>
            <About schema={schema} />
          </div>
          <div className="inputs">
            {picker}
            <Tools title={title} />
          </div>
        </div>
      )}
      <Faults />
      <div className="members">{children}</div>
    </div>
  );
}
