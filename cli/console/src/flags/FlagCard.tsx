import { useCallback, useState } from "react";

import { type Entry, type Flag, useLogin } from "../api";
import { useAction, useLoaded } from "../hooks";
import { Dialog, Notice } from "../ui/parts";
import { fromPlain } from "../value/json";
import { type Value, isTemplate, textOf, valueAt } from "../value/value";

const EVALUATE_DELAY_MILLISECONDS = 200;
const LISTED_IDS = 5;
const REASONS: Partial<Record<string, string>> = {
  kill_switch: "the flag is killed",
  deny_list: "on the deny list",
  allow_list: "on the allow list",
  default: "the default, as the rollout is 0%",
  percentage: "by the rollout",
};

interface Props {
  entry: Entry;
  flag: Flag;
  customer: string;
  /** `undefined` for a read-only token. */
  write?: (field: string, value: Value) => Promise<void>;
}

export function FlagCard({ entry, flag, customer, write }: Props) {
  const { announce } = useLogin();
  const { run, error } = useAction();
  // An update does not replace it.
  const [typed, setTyped] = useState<string>();
  const [asked, setAsked] = useState<"Kill" | "Revive">();
  const templateOf = (field: string) => [valueAt(entry.value, [flag.key, field])].filter(isTemplate).map(textOf)[0];
  const [killTemplate, percentageTemplate] = [templateOf("killed"), templateOf("percentage")];

  const setKilled = (killed: boolean) =>
    run(async () => {
      setAsked(undefined);
      await write?.("killed", killed);
      announce(`${flag.key} is ${killed ? "killed" : "revived"}.`);
    });
  // A kill takes one click. A revival asks, so that a double click cannot undo the kill.
  const toggle = () => (flag.killed || killTemplate ? setAsked(flag.killed ? "Revive" : "Kill") : setKilled(true));
  const apply = () =>
    run(async () => {
      await write?.("percentage", fromPlain(Number(typed)));
      setTyped(undefined);
      announce(`${flag.key} is at ${Number(typed)}%.`);
    });

  const percentage = {
    min: 0,
    max: 100,
    disabled: !write,
    value: typed ?? String(flag.percentage),
    onChange: (event: { currentTarget: HTMLInputElement }) => setTyped(event.currentTarget.value),
  };
  const [tone, state] = stateOf(flag);
  return (
    <article className="card flag" aria-label={flag.key}>
      <div className="heading">
        <div>
          <h3>
            <code>{flag.key}</code> <span className={`badge ${tone}`}>{state}</span>
          </h3>
          {flag.description && <p className="hint">{flag.description}</p>}
        </div>
        {write && (
          <button className={flag.killed ? "" : "danger"} onClick={toggle}>
            {flag.killed ? "Revive" : "Kill"}
          </button>
        )}
      </div>
      {percentageTemplate ? (
        <p>
          Rollout: <code>{percentageTemplate}</code>{" "}
          <span className="hint">(a template, shown here by its default)</span>
        </p>
      ) : (
        <form
          className="rollout"
          onSubmit={(event) => {
            event.preventDefault();
            if (typed !== undefined) apply();
          }}
        >
          <span>Rollout</span>
          <input {...percentage} type="range" aria-label="Rollout" />
          <input {...percentage} type="number" step={0.01} required aria-label="Percentage" />%
          {typed !== undefined && (
            <span className="buttons">
              <button type="button" onClick={() => setTyped(undefined)}>
                Cancel
              </button>
              <button className="primary">Apply</button>
            </span>
          )}
        </form>
      )}
      <p className="facts hint">
        <span>Default: {flag.default ? "on" : "off"}</span>
        {flag.allow.length > 0 && <span>Allow: {listOf(flag.allow)}</span>}
        {flag.deny.length > 0 && <span>Deny: {listOf(flag.deny)}</span>}
        {killTemplate && <span>Killed: {killTemplate}</span>}
      </p>
      {customer && <Verdict entry={entry} flag={flag} customer={customer} />}
      <Notice tone="bad">{error}</Notice>
      {asked && (
        <Dialog
          title={`${asked} ${flag.key}?`}
          verb={asked}
          onConfirm={() => setKilled(asked === "Kill")}
          onClose={() => setAsked(undefined)}
        >
          {asked === "Kill"
            ? "It goes off for everyone."
            : `Its lists and its rollout of ${flag.percentage}% apply again.`}
          {killTemplate && ` This replaces the template ${killTemplate}.`}
        </Dialog>
      )}
    </article>
  );
}

function Verdict({ entry, flag, customer }: Omit<Props, "write">) {
  const { api } = useLogin();
  const load = useCallback(
    async () => ({ customer, ...(await api.evaluate(entry.id, flag.key, customer)) }),
    [api, entry, flag, customer],
  );
  const { result, error } = useLoaded(load, EVALUATE_DELAY_MILLISECONDS);
  if (error !== undefined || !result) return <Notice tone="bad">{error}</Notice>;
  return (
    <output className="verdict">
      <span className={result.value ? "badge good" : "badge"}>{result.value ? "On" : "Off"}</span> for{" "}
      <code>{result.customer}</code>: {REASONS[result.reason] ?? result.reason}
      {result.reason === "percentage" && ` (bucket ${String(result.bucket)} of 10000)`}
    </output>
  );
}

function stateOf(flag: Flag): [tone: string, words: string] {
  if (flag.killed) return ["bad", "killed"];
  if (flag.percentage > 0) return ["accent", `${flag.percentage}%`];
  return flag.default ? ["good", "on by default"] : ["", "off by default"];
}

function listOf(ids: string[]): string {
  return ids.slice(0, LISTED_IDS).join(", ") + (ids.length > LISTED_IDS ? ` and ${ids.length - LISTED_IDS} more` : "");
}
