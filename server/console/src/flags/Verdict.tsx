import { useCallback } from "react";

import { type Entry, type Flag, useLogin } from "../api";
import { useLoaded } from "../hooks";
import { Notice } from "../ui/parts";
import { parse, stringify } from "../value/json";
import { type Fields, type Optional, type Value, valueAt, withKey } from "../value/value";
import { FormError } from "./conditions";

const EVALUATE_DELAY_MILLISECONDS = 200;
const REASONS: Partial<Record<string, string>> = {
  kill_switch: "the flag is killed",
  deny_list: "on the deny list",
  allow_list: "on the allow list",
  default_anonymous: "the default, as there is no customer id",
  default: "the default",
  percentage: "by the rollout",
  rule_match: "by its targeting",
  split: "by a split",
  static: "the default",
  disabled: "the flag is disabled",
  targeting_error: "its targeting gave no variant that it has",
};

/** Whom the page evaluates each flag for. */
export interface Customer {
  id: string;
  attributes: Fields;
}

/** Reads lines of `name = value`. A value that is not JSON is text, and a dot in a name leads into an object. */
export function attributesOf(text: string): Fields {
  const put = (fields: Optional, [name = "", ...rest]: string[], value: Value): Fields =>
    withKey(fields, name, rest.length > 0 ? put(valueAt(fields, [name]), rest, value) : value);
  const lines = text.split("\n").filter((line) => line.trim() !== "");
  return lines.reduce((attributes, line) => {
    const [, name, typed = ""] = /^([^=]+)=(.*)$/s.exec(line.trim()) ?? [];
    if (name === undefined) throw new FormError("Write each attribute on a line of its own, as in plan = pro.");
    return put(attributes, name.trim().split("."), valueOfText(typed.trim()));
  }, new Map<string, Value>());
}

function valueOfText(text: string): Value {
  try {
    JSON.parse(text);
  } catch {
    return text;
  }
  return parse(text);
}

interface Props {
  entry: Entry;
  flag: Flag;
  customer: Customer;
  isEdited: boolean;
}

export function Verdict({ entry, flag, customer, isEdited }: Props) {
  const { api } = useLogin();
  const load = useCallback(
    async () => ({ id: customer.id, ...(await api.evaluate(entry.id, flag.key, customer.id, customer.attributes)) }),
    [api, entry, flag, customer],
  );
  const { result, error } = useLoaded(load, EVALUATE_DELAY_MILLISECONDS);
  if (error !== undefined || !result) return <Notice tone="bad">{error}</Notice>;
  const { id, value, variant, reason, rule, bucket, skipped_rules = [], missing_attributes = [] } = result;
  const [tone, answer] =
    variant !== undefined
      ? ["accent", variant]
      : value === null
        ? ["", "The code’s default"]
        : value
          ? ["good", "On"]
          : ["", "Off"];
  const why =
    rule === undefined
      ? (REASONS[reason] ?? reason)
      : `by ${reason === "split" ? "the split of " : ""}rule ${rule + 1}`;
  return (
    <output className="verdict">
      {isEdited && <span className="line hint">As it is saved, without your edit:</span>}
      <span className={`badge ${tone}`}>{answer}</span>{" "}
      {variant !== undefined && value !== variant && <code>{`${stringify(value)} `}</code>}
      for {id ? <code>{id}</code> : "a customer with no id"}: {why}
      {reason === "default" && !flag.variants && ", as the rollout is 0%"}
      {(reason === "percentage" || reason === "split") && bucket !== null && ` (bucket ${bucket} of 10000)`}
      {skipped_rules.map((why, at) => (
        <span key={at} className="line hint">
          Rule {at + 1}: {why}
        </span>
      ))}
      {missing_attributes.length > 0 && <span className="line hint">Not given: {missing_attributes.join(", ")}</span>}
    </output>
  );
}
