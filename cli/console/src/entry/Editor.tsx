import { useCallback, useState } from "react";

import { type Api, type Entry, type Fault, Refusal, isConflict, useLogin } from "../api";
import { SchemaForm } from "../form/SchemaForm";
import { fieldId } from "../form/slot";
import { useAction, useLoaded, useWindowEvent } from "../hooks";
import { Diff, useDiff } from "../ui/Diff";
import { Dialog, Notice } from "../ui/parts";
import type { Value } from "../value/value";
import { type ChangeDraft, type Draft, draftOf, hasChanges } from "./draft";
import { MergeDialog } from "./MergeDialog";
import { YamlView, parsed, useYamlParsing } from "./YamlView";

const CHECK_DELAY_MILLISECONDS = 250;

interface Props {
  /** The newest revision. */
  entry: Entry;
  view: "form" | "yaml";
  canWrite: boolean;
  draft?: Draft;
  changeDraft: ChangeDraft;
  refresh: () => Promise<void>;
}

export function Editor({ entry, view, canWrite, draft, changeDraft, refresh }: Props) {
  const { api, announce } = useLogin();
  const { base, value } = draft ?? { base: entry, value: entry.value };
  const isChanged = hasChanges(draft);
  const isOvertaken = entry.revision > base.revision;
  const [dialog, setDialog] = useState<"review" | "merge" | "discard">();
  // Raised to make the fields forget what they were showing: a secret, a variant.
  const [round, setRound] = useState(0);
  const action = useAction();

  useYamlParsing(draft, changeDraft);
  const needsCheck = isChanged && canWrite && !isOvertaken;
  const check = useCallback(async () => (needsCheck ? faultsOf(api, base, value) : []), [api, base, value, needsCheck]);
  const checked = useLoaded(check, CHECK_DELAY_MILLISECONDS);
  const faults = (needsCheck && checked.result) || [];

  const restart = (next?: Draft) => {
    changeDraft(() => next);
    setDialog(undefined);
    setRound(round + 1);
  };
  const review = () =>
    action.run(async () => {
      if (!draft) return;
      const ready = await parsed(api, draft);
      changeDraft((now) => (now === draft ? ready : now));
      if (ready.yaml?.error) return;
      const [fault] = isOvertaken ? [] : await faultsOf(api, base, ready.value);
      if (fault) focusField(fault.path);
      else setDialog(isOvertaken ? "merge" : "review");
    });
  const save = async () => {
    try {
      const revision = await api.set(base, value);
      await refresh().catch(() => undefined);
      // The dialog can be left while a slow save is under way, and what was typed since then stays.
      changeDraft((now) => (now?.value === value ? undefined : now));
      setDialog(undefined);
      announce(`Saved as revision ${revision}.`);
    } catch (error) {
      if (!isConflict(error)) throw error;
      await refresh();
      setDialog("merge");
    }
  };
  useWindowEvent("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (isChanged && !dialog) review();
  });

  const close = () => setDialog(undefined);
  const isUnparsed = draft?.yaml?.isParsed === false;
  return (
    <>
      {view === "yaml" ? (
        <YamlView base={base} value={value} typed={draft?.yaml} canWrite={canWrite} changeDraft={changeDraft} />
      ) : isUnparsed ? (
        <Notice tone="plain">The form returns once the YAML can be read.</Notice>
      ) : (
        <SchemaForm
          key={round}
          base={base}
          value={value}
          faults={faults}
          canWrite={canWrite}
          onChange={(next) => changeDraft(() => draftOf(base, next))}
        />
      )}
      {(isChanged || isOvertaken) && (
        <section className="savebar" aria-label="Unsaved changes">
          <Notice tone="warn">
            {isOvertaken &&
              `${entry.updated_by} saved revision ${entry.revision} while you were editing. Your changes are kept.`}
          </Notice>
          <Notice tone="bad">{draft?.yaml?.error ?? action.error ?? checked.error}</Notice>
          <Notice tone="bad">
            {faults.length > 0 && !isUnparsed && (
              <ul>
                {faults.map(({ path, message }, at) => (
                  <li key={at}>
                    <button className="link" onClick={() => focusField(path)}>
                      {path || "The value"}
                    </button>
                    : {message}
                  </li>
                ))}
              </ul>
            )}
          </Notice>
          <div className="buttons">
            <span>Unsaved changes</span>
            <button onClick={() => setDialog("discard")}>Discard</button>
            <button className="primary" title="Ctrl+S" aria-keyshortcuts="Control+S Meta+S" onClick={review}>
              {isOvertaken ? "Review and merge" : "Review and save"}
            </button>
          </div>
        </section>
      )}
      {dialog === "review" && <ReviewDialog base={base} value={value} save={save} onClose={close} />}
      {dialog === "merge" && (
        <MergeDialog
          base={base}
          mine={value}
          theirs={entry}
          onMerged={(merged) => restart(draftOf(entry, merged))}
          onClose={close}
        />
      )}
      {dialog === "discard" && (
        <Dialog title="Discard your changes?" verb="Discard" onConfirm={() => restart()} onClose={close}>
          The editor goes back to revision {entry.revision}.
        </Dialog>
      )}
    </>
  );
}

function ReviewDialog(props: { base: Entry; value: Value; save: () => Promise<void>; onClose: () => void }) {
  const diff = useDiff(props.base.value, props.value);
  const { run, isBusy, error } = useAction();
  return (
    <Dialog
      title={`Save ${props.base.name || props.base.id}?`}
      verb="Save"
      isReady={diff.isCurrent && !isBusy}
      error={error}
      onConfirm={() => run(props.save)}
      onClose={props.onClose}
    >
      <Diff diff={diff} />
    </Dialog>
  );
}

/** The server judges the value; the console knows no rule of a schema. */
async function faultsOf(api: Api, base: Entry, value: Value): Promise<Fault[]> {
  try {
    await api.check(base, value);
  } catch (error) {
    if (isConflict(error)) return [];
    if (!(error instanceof Refusal) || error.code !== "SCHEMA_INVALID") throw error;
    return error.fields.length > 0 ? error.fields : [{ path: "", message: error.message }];
  }
  return [];
}

function focusField(path: string): void {
  const field = document.getElementById(fieldId(path));
  field?.focus();
  field?.scrollIntoView({ block: "center" });
}
