import { type ReactNode, useState } from "react";

import type { Entry, Flag } from "../api";
import { useAbortFirst } from "../fleet/AbortFirst";
import { isUnderWay } from "../fleet/model";
import { Dialog, Notice } from "../ui/parts";
import { type Optional, isTemplate, textOf, valueAt } from "../value/value";
import { inWords } from "./conditions";
import { formOf, nameOf } from "./form";
import { type Kills, isPending, reportOf } from "./kills";
import { Rollout, audienceOf } from "./Rollout";
import { markedFlag } from "./save";
import { type Customer, Verdict } from "./Verdict";
import type { Write } from "./write";

const LISTED_IDS = 5;

/** A flag that the server could not read has a `fault` in place of its definition. */
export interface Listed {
  key: string;
  flag?: Flag;
  fault?: string;
}

interface Props {
  entry: Entry;
  listed: Listed;
  kills: Kills;
  customer?: Customer;
  /** `undefined` for a read-only token. */
  write?: Write;
  /** The flag's editor, while it is open. */
  editor?: ReactNode;
  onEdit: () => void;
}

export function FlagCard({ entry, listed: { key, flag, fault }, kills, customer, write, editor, onEdit }: Props) {
  const stored = (field: string) => valueAt(entry.value, [key, field]);
  const templateOf = (field: string) => templatesIn(stored(field)).join(", ");
  const [killTemplate, percentageTemplate] = [templateOf("killed"), templateOf("percentage")];
  const hasTemplates = ["default", "allow", "deny", "percentage"].some(templateOf);
  const fact = (label: string, field: string, shown?: string) => {
    const template = templateOf(field);
    if (!template) return shown && <span>{`${label}: ${shown}`}</span>;
    return (
      <span>
        {label}: {shown && `${shown}, by the default of `}
        <code>{template}</code> (a template)
      </span>
    );
  };
  // A template may say otherwise on each reader, so only a literal kill is sure.
  const isKilled = !killTemplate && (flag?.killed ?? stored("killed") === true);
  const attempt = kills.attempts.find((attempt) => attempt.id === entry.id && attempt.key === key);
  const busy = attempt && isPending(attempt) ? (attempt.killed ? "Killing…" : "Reviving…") : undefined;
  const report = attempt && reportOf(attempt);
  // A revival removes the field, since `killed: false` would override a later kill in a layer below the store.
  const setKilled = (killed: boolean) =>
    kills.start({ id: entry.id, key, killed }, async () => write?.("killed", killed || undefined));
  const abortFirst = useAbortFirst();
  const [asked, setAsked] = useState<"Kill" | "Revive">();
  // A kill takes one click. A revival asks, so that a double click cannot undo the kill.
  const toggle = () => (isKilled || killTemplate ? setAsked(isKilled ? "Revive" : "Kill") : setKilled(true));

  const [tone, state] = stateOf(flag, isKilled);
  return (
    <article className="card flag" aria-label={key}>
      <div className="heading">
        <div>
          <h3>
            <code>{key}</code> <span className={`badge ${tone}`}>{state}</span>
          </h3>
          {flag?.description && <p className="hint">{flag.description}</p>}
        </div>
        {write && (
          <div className="buttons">
            {/* It stays, or a double click on it could land on Kill. */}
            <button className="edit" disabled={Boolean(editor)} onClick={onEdit}>
              Edit
            </button>
            <button
              className={isKilled ? "" : "danger"}
              aria-disabled={busy !== undefined}
              onClick={busy ? undefined : toggle}
            >
              {busy ?? (isKilled ? "Revive" : "Kill")}
            </button>
          </div>
        )}
      </div>
      {/* It is no alert, since the page's own report is read out. */}
      {report?.message && <div className={`notice ${report.tone}`}>{report.message}</div>}
      {fault && <Notice tone="warn">This flag cannot be evaluated here. {fault}</Notice>}
      {editor}
      {!editor && flag && (flag.rules ?? flag.targeting) !== undefined && <Rules entry={entry} flag={flag} />}
      {editor ? null : percentageTemplate ? (
        <p>
          Rollout: <code>{percentageTemplate}</code>{" "}
          <span className="hint">{flag ? "(a template, shown here by its default)" : "(a template)"}</span>
        </p>
      ) : (
        flag && !flag.variants && <Rollout entry={entry} flag={flag} hasTemplates={hasTemplates} write={write} />
      )}
      <p className="facts hint" hidden={Boolean(editor)}>
        {flag?.variants && fact("Variants", "variants", listOf(Object.keys(flag.variants)))}
        {fact("Default", "default", flag && (flag.variants ? flag.default_variant : flag.default ? "on" : "off"))}
        {fact("Allow", "allow", flag && listOf(flag.allow))}
        {fact("Deny", "deny", flag && listOf(flag.deny))}
        {killTemplate && <span>Killed: {killTemplate}</span>}
      </p>
      {flag && customer && <Verdict entry={entry} flag={flag} customer={customer} isEdited={Boolean(editor)} />}
      {asked && (
        <Dialog
          title={`${asked} ${key}?`}
          verb={asked}
          onConfirm={() => {
            setAsked(undefined);
            if (asked === "Kill" || !isUnderWay(entry.rollout)) setKilled(asked === "Kill");
            else void abortFirst(entry).then((isAborted) => isAborted && setKilled(false));
          }}
          onClose={() => setAsked(undefined)}
        >
          {asked === "Kill"
            ? `It goes ${stored("variants") ? "to its default" : "off"} for everyone.`
            : flag
              ? `It will be ${audienceOf({ ...flag, killed: false }, hasTemplates)}.`
              : "Its lists and its rollout apply again."}
          {killTemplate && ` This replaces the template ${killTemplate}.`}
        </Dialog>
      )}
    </article>
  );
}

function Rules({ entry, flag }: { entry: Entry; flag: Flag }) {
  const form = formOf(flag.key, markedFlag(entry, flag.key));
  if (form.json !== undefined) return <p className="hint">It has targeting, which its definition shows as JSON.</p>;
  return (
    <ol className="rules">
      {form.rules.map(({ description, groups, serve, shares, by }, at) => (
        <li key={at}>
          {groups.length > 0 ? `If ${inWords(groups)}` : at > 0 ? "Otherwise" : "Always"}:{" "}
          <strong>
            {serve === undefined
              ? shares.map(({ id, text }) => `${text}% ${nameOf(form, id)}`).join(", ")
              : nameOf(form, serve)}
          </strong>
          {by && ` by ${by}`} <span className="hint">{description}</span>
        </li>
      ))}
    </ol>
  );
}

function stateOf(flag: Flag | undefined, isKilled: boolean): [tone: string, words: string] {
  if (isKilled) return ["bad", "killed"];
  if (!flag) return ["warn", "unknown"];
  if (flag.killed) return ["bad", "killed by default"];
  if (flag.state === "DISABLED") return ["", "disabled"];
  if (flag.variants) return ["accent", "variants"];
  if (flag.percentage > 0) return ["accent", `${flag.percentage}%`];
  return flag.default ? ["good", "on by default"] : ["", "off by default"];
}

function templatesIn(value: Optional): string[] {
  return (Array.isArray(value) ? value : [value]).filter(isTemplate).map(textOf);
}

function listOf(ids: string[]): string {
  return ids.slice(0, LISTED_IDS).join(", ") + (ids.length > LISTED_IDS ? ` and ${ids.length - LISTED_IDS} more` : "");
}
