import { useRef, useState } from "react";

import { type Flag, useLogin } from "../api";
import { useAction } from "../hooks";
import { Notice } from "../ui/parts";
import { fromPlain } from "../value/json";
import type { Write } from "./FlagCard";

export function Rollout({ flag, write }: { flag: Flag; write?: Write }) {
  const { announce } = useLogin();
  const { run, isBusy, error } = useAction();
  // An update does not replace it.
  const [typed, setTyped] = useState<string>();
  const box = useRef<HTMLInputElement>(null);
  const next = { ...flag, percentage: Number(typed) };
  const isValid = typed !== undefined && typed !== "" && next.percentage >= 0 && next.percentage <= 100;

  // The buttons are about to go, and would take the focus with them.
  const moveFocus = () => box.current?.focus();
  const apply = async () => {
    await write?.("percentage", fromPlain(next.percentage));
    setTyped((now) => (now === typed ? undefined : now));
    announce(`${flag.key} is ${audienceOf(next)}.`);
  };
  const percentage = {
    min: 0,
    max: 100,
    disabled: !write,
    value: typed ?? String(flag.percentage),
    onChange: (event: { currentTarget: HTMLInputElement }) => setTyped(event.currentTarget.value),
  };
  return (
    <>
      <form
        className="rollout"
        onSubmit={(event) => {
          event.preventDefault();
          moveFocus();
          if (isValid) run(apply);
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
                  setTyped(undefined);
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
      {isValid && (
        <Notice tone={next.percentage === 0 && flag.default && !flag.killed ? "warn" : "plain"}>
          It will be {audienceOf(next)}.
        </Notice>
      )}
      <Notice tone="bad">{error}</Notice>
    </>
  );
}

/** Who gets the flag, in words. */
export function audienceOf({ killed, percentage, default: byDefault, allow, deny }: Flag): string {
  if (killed) return "off for everyone, because it is killed";
  const [allowed, denied] = [allow.length > 0, deny.length > 0 ? " except the deny list" : ""];
  if (percentage === 0 && byDefault) return `on for everyone${denied}, because at 0% its default applies`;
  if (percentage === 0) return allowed ? "on for the allow list alone" : "off for everyone";
  const share = percentage === 100 ? "every customer" : `${percentage}% of customers`;
  const anonymous = `${byDefault ? "on" : "off"} where there is no customer id`;
  return `on for ${share}${allowed && percentage < 100 ? " and the allow list" : ""}${denied}, and ${anonymous}`;
}
