import { useCallback, useRef, useState } from "react";

import { type Entry, type Flag, RolloutUnderWay, isConflict, messageOf, useLogin } from "../api";
import { useAction, useIsShown, useLoaded } from "../hooks";
import { Dialog, Notice } from "../ui/parts";
import { fromPlain } from "../value/json";
import { type Optional, textOf, valueAt, withKey } from "../value/value";
import { Overtaken, type Write } from "./write";

const CHECK_DELAY_MILLISECONDS = 100;

interface Props {
  entry: Entry;
  flag: Flag;
  /** Whether a template has a say in who gets the flag. */
  hasTemplates: boolean;
  write?: Write;
}

export function Rollout({ entry, flag, hasTemplates, write }: Props) {
  const { api, announce } = useLogin();
  const { run, isBusy, error } = useAction();
  // An update does not replace it. `over` is the percentage that was stored when the typing began.
  const [edit, setEdit] = useState<{ typed: string; over: Optional }>();
  const [overtaken, setOvertaken] = useState<Overtaken>();
  const box = useRef<HTMLInputElement>(null);
  const isShown = useIsShown();
  const { key } = flag;
  const typed = edit?.typed;
  const next = { ...flag, percentage: Number(typed) };

  // The server says which percentages can be stored.
  const checked = useLoaded(
    useCallback(async () => {
      if (!typed) return;
      const changed = withKey(valueAt(entry.value, [key]), "percentage", fromPlain(Number(typed)));
      await api.check(entry, withKey(entry.value, key, changed)).catch((error: unknown) => {
        if (!isConflict(error) && !(error instanceof RolloutUnderWay)) throw error;
      });
    }, [api, entry, key, typed]),
    CHECK_DELAY_MILLISECONDS,
  );
  const isChecked = Boolean(typed) && checked.isCurrent;

  // The buttons are about to go, and would take the focus with them.
  const moveFocus = () => box.current?.focus();
  const apply = async (over: Optional) => {
    const value = fromPlain(next.percentage);
    try {
      await write?.("percentage", value, { value: over });
    } catch (error) {
      if (!isShown()) announce(`The rollout of ${key} was not confirmed. ${messageOf(error)}`);
      if (!(error instanceof Overtaken)) throw error;
      setOvertaken(error);
      return;
    }
    setEdit((now) => (!now || now.typed === typed ? undefined : { ...now, over: value }));
    announce(`${key} is ${audienceOf(next, hasTemplates)}.`);
  };
  const type = (typed: string) =>
    setEdit((now) => ({ typed, over: now ? now.over : valueAt(entry.value, [key, "percentage"]) }));
  const percentage = {
    min: 0,
    max: 100,
    disabled: !write,
    value: typed ?? String(flag.percentage),
    onChange: (event: { currentTarget: HTMLInputElement }) => type(event.currentTarget.value),
  };
  return (
    <>
      <form
        className="rollout"
        onSubmit={(event) => {
          event.preventDefault();
          moveFocus();
          if (typed) run(() => apply(edit.over));
        }}
      >
        <span>Rollout</span>
        <input {...percentage} type="range" aria-label="Rollout" />
        <input {...percentage} ref={box} type="number" step={0.01} required aria-label="Percentage" />%
        {typed !== undefined && (
          <span className="buttons">
            {!isBusy && (
              <button
                type="button"
                onClick={() => {
                  moveFocus();
                  setEdit(undefined);
                }}
              >
                Cancel
              </button>
            )}
            <button className="primary" aria-disabled={isBusy}>
              {isBusy ? "Applying…" : "Apply"}
            </button>
          </span>
        )}
      </form>
      {isChecked && checked.error === undefined && (
        <Notice tone={next.percentage === 0 && flag.default && !flag.killed ? "warn" : "plain"}>
          It will be {audienceOf(next, hasTemplates)}.
        </Notice>
      )}
      <Notice tone="bad">{error ?? (isChecked && checked.error)}</Notice>
      {overtaken && (
        <Dialog
          title={`Replace the rollout of ${key}?`}
          verb="Apply anyway"
          onConfirm={(clicks) => {
            // The second half of a double click has not seen the question.
            if (clicks > 1) return;
            setOvertaken(undefined);
            run(() => apply(overtaken.stored));
          }}
          onClose={() => setOvertaken(undefined)}
        >
          Someone set it to {textOf(overtaken.stored) || "0"}% after you began typing, so your {next.percentage}% is not
          applied yet.
        </Dialog>
      )}
    </>
  );
}

/** Who gets the flag, in words. */
export function audienceOf(flag: Flag, hasTemplates: boolean): string {
  if (flag.variants) return "decided by its rules and its default";
  const unruled = flag.rules && !flag.killed ? ", where no rule decides" : "";
  return (
    literalAudienceOf(flag) + unruled + (hasTemplates && !flag.killed ? ", where each template takes its default" : "")
  );
}

function literalAudienceOf({ killed, percentage, default: byDefault, allow, deny }: Flag): string {
  if (killed) return "off for everyone, because it is killed";
  const [allowed, denied] = [allow.length > 0, deny.length > 0 ? " except the deny list" : ""];
  if (percentage === 0 && byDefault) return `on for everyone${denied}, because at 0% its default applies`;
  if (percentage === 0) return allowed ? "on for the allow list alone" : "off for everyone";
  const share = percentage === 100 ? "every customer" : `${percentage}% of customers`;
  const anonymous = `${byDefault ? "on" : "off"} where there is no customer id`;
  return `on for ${share}${allowed && percentage < 100 ? " and the allow list" : ""}${denied}, and ${anonymous}`;
}
