import { useState } from "react";

import { useLogin } from "../api";
import { useAction } from "../hooks";
import { fromPlain, numberOrText, stringify } from "../value/json";
import { Secret, type Value, isContainer, isSame, isTemplate, textOf } from "../value/value";
import { Row, SetEmpty, Tool, useControl, useTitle } from "./frames";
import { type Schema, choicesOf, typeOf } from "./schema";
import { focusSoon, useField } from "./slot";

interface Props {
  schema: Schema;
}

export function LeafField({ schema }: Props) {
  const { value } = useField();
  const choices = choicesOf(schema);
  const control = () => {
    if (value instanceof Secret) return <SecretBox key={value.place} schema={schema} secret={value} />;
    if (choices) return <Choice schema={schema} choices={choices} />;
    if (isContainer(value)) return <span className="hint">This is a list or an object; see the YAML view.</span>;
    return typeOf(schema) === "null" && value === null ? null : <Typed schema={schema} />;
  };
  return <Row schema={schema}>{control()}</Row>;
}

/** Text that is not of the field's type stays text, which is how a template gets into any field. */
function valueOfText(schema: Schema, text: string): Value {
  const choice = choicesOf(schema)?.find(({ value }) => text !== "" && textOf(value) === text);
  if (choice) return choice.value;
  return typeOf(schema) === "integer" || typeOf(schema) === "number" ? numberOrText(text) : text;
}

function show(value: Value): string {
  return typeof value === "string" && value !== "" ? value : stringify(value);
}

function unsetLabel(schema: Schema): string {
  return schema.default === undefined ? "Not set" : `Not set (default: ${show(fromPlain(schema.default))})`;
}

/** A text area, because an input drops the line breaks of what it is given. */
function TextBox(props: { text: string; placeholder?: string; className?: string; onText: (text: string) => void }) {
  const { path, holdsFlags, canWrite } = useField();
  // A customer id that is copied from elsewhere often brings a space along, and would then match no one.
  const isCustomerId = holdsFlags && path.length === 3 && typeof path[2] === "number";
  const lines = props.text.split("\n").length;
  return (
    <textarea
      {...useControl()}
      className={props.className}
      rows={Math.min(lines, 12)}
      spellcheck={false}
      autoComplete="off"
      autoCapitalize="off"
      readOnly={!canWrite}
      placeholder={props.placeholder}
      value={props.text}
      onChange={(event) => props.onText(event.currentTarget.value)}
      onPaste={(event) => {
        if (!isCustomerId || !canWrite) return;
        event.preventDefault();
        const box = event.currentTarget;
        box.setRangeText(event.clipboardData.getData("text").trim(), box.selectionStart, box.selectionEnd, "end");
        props.onText(box.value);
      }}
      onKeyDown={(event) => {
        if (event.key === "Enter" && !event.shiftKey && lines === 1) event.preventDefault();
      }}
    />
  );
}

function Typed({ schema }: Props) {
  const { value, stored, set, isProperty } = useField();
  const title = useTitle(schema);
  const type = (text: string) => {
    if (stored === null && text === "") set(null);
    else if (text === "" && isProperty && (stored === undefined || typeOf(schema) !== "string")) set(undefined);
    else set(valueOfText(schema, text));
  };
  const placeholder = value === undefined ? unsetLabel(schema) : value === null ? "null" : "Empty";
  return (
    <>
      <TextBox
        text={textOf(value)}
        placeholder={placeholder}
        className={isTemplate(value) ? "template" : ""}
        onText={type}
      />
      {typeOf(schema) === "string" && (value === undefined || value === null) && <SetEmpty title={title} empty="" />}
    </>
  );
}

function Choice({ schema, choices }: Props & { choices: { value: Value; title?: string }[] }) {
  const { path, value, set, isProperty, canWrite } = useField();
  const [control, title] = [useControl(), useTitle(schema)];
  // Keeps the text box while what is typed passes through a choice, or through nothing.
  const [isTyping, setTyping] = useState(false);
  const chosen = choices.findIndex((choice) => isSame(choice.value, value));
  const switchTo = (isText: boolean, next: Value | undefined) => {
    setTyping(isText);
    set(next);
    focusSoon(path);
  };
  if (value !== undefined && (isTyping || chosen < 0)) {
    const type = (text: string) => {
      setTyping(true);
      set(valueOfText(schema, text));
    };
    return (
      <>
        <TextBox text={textOf(value)} placeholder="${NAME:default}" className="template" onText={type} />
        {canWrite && (
          <Tool
            sign="▾"
            label={`Choose a value for ${title}`}
            onClick={() => switchTo(false, choices[Math.max(chosen, 0)]?.value)}
          />
        )}
      </>
    );
  }
  if (choices.length === 1 && chosen === 0) return <output id={control.id}>{show(value ?? null)}</output>;
  return (
    <select
      {...control}
      disabled={!canWrite}
      value={String(chosen)}
      onChange={({ currentTarget: { value: option } }) => {
        if (option === "template") switchTo(true, "");
        else set(choices[Number(option)]?.value);
      }}
    >
      {(isProperty ?? chosen < 0) && <option value="-1">{unsetLabel(schema)}</option>}
      {choices.map((choice, at) => (
        <option key={at} value={String(at)}>
          {choice.title ?? show(choice.value)}
        </option>
      ))}
      <option value="template">Template…</option>
    </select>
  );
}

/** The stored secret is fetched only by Show. Until it is typed over, a save keeps it. */
function SecretBox({ schema, secret }: Props & { secret: Secret }) {
  const { api } = useLogin();
  const { id, set } = useField();
  const title = useTitle(schema);
  const [shown, setShown] = useState<Value>();
  const { run, error } = useAction();
  const isShown = shown !== undefined;
  const text = textOf(secret.replacement ?? shown);
  const type = (text: string) => set(secret.replacedBy(text === textOf(shown) ? undefined : valueOfText(schema, text)));
  const toggle = () => run(async () => setShown(isShown ? undefined : await api.reveal(id, secret)));
  const hint = secret.masked === "[MASKED]" ? "Hidden" : secret.masked;
  return (
    <>
      <TextBox
        text={text}
        placeholder={secret.replacement === undefined ? hint : "Empty"}
        className={!isShown && text ? "concealed" : ""}
        onText={type}
      />
      <button aria-label={`${isShown ? "Hide" : "Show"} ${title}`} onClick={toggle}>
        {isShown ? "Hide" : "Show"}
      </button>
      {error && (
        <span role="alert" className="faults">
          {error}
        </span>
      )}
    </>
  );
}
