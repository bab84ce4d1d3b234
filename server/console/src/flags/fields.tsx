// The parts that the flag's editor and its rules share.

import type { Fault } from "../api";
import { type Form, nameOf, variantsOf } from "./form";

interface BoxProps {
  label: string;
  /** Whether the label is only for a screen reader. */
  isBare?: boolean;
  /** Whether Enter starts a new line. */
  hasLines?: boolean;
  placeholder?: string;
  text: string;
  onText: (text: string) => void;
}

/** A text area, because an input drops the line breaks of what it is given. */
export function Box({ label, isBare, hasLines, placeholder, text, onText }: BoxProps) {
  const box = (
    <textarea
      aria-label={label}
      rows={Math.min(text.split("\n").length, 12)}
      spellcheck={false}
      autoCapitalize="off"
      placeholder={placeholder}
      value={text}
      onChange={(event) => onText(event.currentTarget.value)}
      onKeyDown={(event) => {
        if (event.key === "Enter" && !event.shiftKey && !hasLines) event.preventDefault();
      }}
    />
  );
  return isBare ? (
    box
  ) : (
    <label>
      {label}
      {box}
    </label>
  );
}

interface ChoiceProps<T> {
  label: string;
  options: (readonly [value: T, words: string])[];
  value: T;
  onValue: (value: T) => void;
}

export function Choice<T>({ label, options, value, onValue }: ChoiceProps<T>) {
  return (
    <select
      aria-label={label}
      value={options.findIndex(([option]) => option === value)}
      onChange={({ currentTarget }) =>
        options
          .slice(currentTarget.selectedIndex, currentTarget.selectedIndex + 1)
          .forEach(([option]) => onValue(option))
      }
    >
      {options.map(([, words], at) => (
        <option key={at} value={at}>
          {words}
        </option>
      ))}
    </select>
  );
}

/** Each variant, and `chosen` too if it is none of them, as a template is. */
export function variantOptions(form: Form, chosen: string | undefined): [string, string][] {
  const ids = new Set([...variantsOf(form).map(({ id }) => id), ...(chosen === undefined ? [] : [chosen])]);
  return [...ids].map((id) => [id, nameOf(form, id) || "(no name)"]);
}

/** Each path is from the part of the flag that the faults stand beside, and is empty for that part itself. */
export function Faults({ faults }: { faults: Fault[] }) {
  if (faults.length === 0) return null;
  return (
    <div className="faults" role="alert">
      {faults.map(({ path, message }) => (
        <p key={path + message}>
          {path && <code>{path}: </code>}
          {message}
        </p>
      ))}
    </div>
  );
}
