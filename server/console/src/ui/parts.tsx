import { type ReactNode, useId, useLayoutEffect, useRef, useState } from "react";

import { afterRender } from "../hooks";

const LISTED = 100;
const TIMES = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** Nothing, if it has nothing to say. */
export function Notice({ tone, children }: { tone: "bad" | "warn" | "plain"; children: ReactNode }) {
  if (!children) return null;
  return (
    <div role={tone === "plain" ? undefined : "alert"} className={`notice ${tone}`}>
      {children}
    </div>
  );
}

export function Time({ at }: { at: number }) {
  const date = new Date(at);
  // An instance reports its own time, which may be any number.
  if (Number.isNaN(date.getTime())) return <>at an unknown time</>;
  return (
    <time dateTime={date.toISOString()} title={date.toISOString()}>
      {TIMES.format(date)}
    </time>
  );
}

/** The start of a long list, as far as the item at `needed`, and a button for more of it. */
export function useShortened<T>(items: T[], needed = -1): [T[], ReactNode] {
  const [known, setCount] = useState(LISTED);
  const count = Math.max(known, needed + 1);
  if (count > known) setCount(count);
  // The last one always shows, since it may just have been added.
  const left = items.length - count - 1;
  if (left <= 0) return [items, null];
  const more = (
    <button className="quiet" onClick={() => setCount(count * 3)}>
      Show more ({left} not shown)
    </button>
  );
  return [[...items.slice(0, count), ...items.slice(-1)], more];
}

interface DialogProps {
  title: string;
  children: ReactNode;
  /** The label of the button that goes ahead. */
  verb: string;
  /** Its label while it is at work. What has been sent cannot be called back, so there is no Cancel then. */
  busy?: string | false;
  isReady?: boolean;
  /** The focus starts on Cancel, so that a key press which was meant for something else does no harm. */
  isRisky?: boolean;
  error?: string;
  onConfirm: (clicks: number) => void;
  onClose: () => void;
}

/** Modal for as long as it is rendered. */
export function Dialog(props: DialogProps) {
  const { title, children, verb, busy, isReady = true, isRisky, error, onConfirm, onClose } = props;
  const dialog = useRef<HTMLDialogElement>(null);
  const first = useRef<HTMLButtonElement>(null);
  const heading = useId();
  useLayoutEffect(() => {
    const [element, opener] = [dialog.current, document.activeElement];
    element?.showModal();
    first.current?.focus();
    return () => {
      element?.close();
      if (opener instanceof HTMLElement) opener.focus();
      // The button that opened it often goes with it.
      afterRender(() => {
        if (document.activeElement === document.body) document.querySelector("main")?.focus({ preventScroll: true });
      });
    };
  }, []);
  // Its removal closes it too, which must not close the dialog that takes its place.
  const onDismissed = () => {
    if (!dialog.current?.isConnected) return;
    if (busy) dialog.current.showModal();
    else onClose();
  };
  const isOff = !isReady || Boolean(busy);
  return (
    <dialog
      ref={dialog}
      aria-labelledby={heading}
      aria-busy={Boolean(busy)}
      onCancel={(event) => {
        // Escape acts now, since the event for a closed dialog comes a frame later. A browser may close it regardless.
        event.preventDefault();
        if (!busy) onClose();
      }}
      onClose={onDismissed}
    >
      <h2 id={heading}>{title}</h2>
      <div className="body">{children}</div>
      <Notice tone="bad">{error}</Notice>
      <div className="buttons">
        {!busy && (
          <button ref={isRisky ? first : undefined} onClick={onClose}>
            Cancel
          </button>
        )}
        <button
          ref={isRisky ? undefined : first}
          className="primary"
          aria-disabled={isOff}
          onClick={isOff ? undefined : (event) => onConfirm(event.detail)}
        >
          {busy || verb}
        </button>
      </div>
    </dialog>
  );
}
