import { useCallback, useRef, useState } from "react";

import {
  type Api,
  type Entry,
  type Fault,
  Refusal,
  RolloutUnderWay,
  type Summary,
  isConflict,
  isSameRevision,
  messageOf,
  useLogin,
} from "../api";
import { afterAborting, useAbortFirst } from "../fleet/AbortFirst";
import type { Plan } from "../fleet/model";
import { SchemaForm } from "../form/SchemaForm";
import { afterRender, useLoaded, useWindowEvent } from "../hooks";
import { Dialog, Notice } from "../ui/parts";
import { lineOf } from "../value/outline";
import { type Value, isSame, mapSecrets } from "../value/value";
import { type ChangeDraft, type Draft, type Sought, draftOf, hasChanges } from "./draft";
import { MergeDialog } from "./MergeDialog";
import { ReviewDialog } from "./ReviewDialog";
import { YamlView, parsed, useYamlParsing } from "./YamlView";

const CHECK_DELAY_MILLISECONDS = 250;

interface Props {
  /** The newest revision. */
  entry: Entry;
  view: "form" | "yaml";
  canWrite: boolean;
  draft?: Draft;
  changeDraft: ChangeDraft;
  refresh: () => Promise<Entry>;
}

export function Editor({ entry, view, canWrite, draft, changeDraft, refresh }: Props) {
  const { api, announce } = useLogin();
  const { base, value } = draft ?? { base: entry, value: entry.value };
  const isChanged = hasChanges(draft);
  const isOvertaken = overtakes(entry, base);
  const abortFirst = useAbortFirst();
  const [dialog, setDialog] = useState<"review" | "merge" | "discard">();
  // Raised to make the fields forget what they were showing: a secret, a variant.
  const [round, setRound] = useState(0);
  const [sought, seek] = useState<Sought>();
  // A review that is on its way gives way to a later one, and to typing, from which it would take the focus.
  const turn = useRef(0);
  const [failure, setFailure] = useState<string>();
  const edit: ChangeDraft = (change) => {
    turn.current++;
    changeDraft(change);
  };

  useYamlParsing(draft, changeDraft);
  const needsCheck = isChanged && canWrite && !isOvertaken;
  const check = useCallback(
    async () => (needsCheck ? (await verdictOf(api, base, value)).faults : []),
    [api, base, value, needsCheck],
  );
  const checked = useLoaded(check, CHECK_DELAY_MILLISECONDS);
  const faults = (needsCheck && checked.result) || [];

  const restart = (next?: Draft) => {
    edit(() => next);
    setDialog(undefined);
    seek(undefined);
    setRound(round + 1);
  };
  const review = () => {
    const own = ++turn.current;
    const prepare = async (draft: Draft) => {
      const ready = await parsed(api, draft);
      changeDraft((now) => (now === draft ? ready : now));
      const error = ready.yaml?.error;
      const verdict = error || isOvertaken ? undefined : await verdictOf(api, base, ready.value);
      const fault = verdict?.faults[0];
      if (own !== turn.current) return;
      if (error) seek({ line: error.line });
      else if (fault) seek({ path: fault.path });
      else if (!verdict?.held || (await abortFirst(verdict.held))) setDialog(isOvertaken ? "merge" : "review");
    };
    setFailure(undefined);
    if (draft) prepare(draft).catch((error: unknown) => setFailure(messageOf(error)));
  };
  const merge = async () => {
    await refresh();
    setDialog("merge");
  };
  const save = async (plan?: Plan) => {
    try {
      const revision = await afterAborting(abortFirst, () =>
        plan ? api.startRollout(base, value, plan) : api.set(base, value),
      );
      await refresh().catch(() => undefined);
      restart();
      announce(plan ? "The rollout has started." : `Saved as revision ${revision}.`);
      // That is where the page says what the instances make of it.
      afterRender(() => scrollTo(0, 0));
    } catch (error) {
      if (!isConflict(error)) throw error;
      await merge();
    }
  };
  useWindowEvent("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (isChanged && !document.querySelector("dialog[open]")) review();
  });

  const discard = () => {
    turn.current++;
    setDialog("discard");
  };
  const close = () => setDialog(undefined);
  const typed = draft?.yaml;
  const isUnparsed = typed?.isParsed === false;
  const placeOf = (path: string) => {
    const line = view === "yaml" && typed ? lineOf(typed.outline, path) : undefined;
    return line === undefined ? path || "The value" : `Line ${line}, ${path}`;
  };
  return (
    <>
      {view === "yaml" ? (
        <YamlView base={base} value={value} typed={typed} sought={sought} canWrite={canWrite} changeDraft={edit} />
      ) : isUnparsed ? (
        <Notice tone="plain">The form returns once the YAML can be read.</Notice>
      ) : (
        <SchemaForm
          key={round}
          base={base}
          value={value}
          faults={faults}
          sought={sought}
          canWrite={canWrite}
          onChange={(next) => edit(() => draftOf(base, next))}
        />
      )}
      {(isChanged || isOvertaken) && (
        <section className="savebar" aria-label="Unsaved changes">
          <Notice tone="warn">
            {isOvertaken &&
              (entry.revision > base.revision
                ? `${entry.updated_by} saved revision ${entry.revision} while you were editing. Your changes are kept.`
                : `The store went back to revision ${entry.revision} while you were editing. Your changes are kept.`)}
          </Notice>
          {typed?.error?.line === undefined ? (
            <Notice tone="bad">{typed?.error?.message ?? failure ?? checked.error}</Notice>
          ) : (
            <Notice tone="bad">
              <button className="link" onClick={() => seek({ line: typed.error?.line })}>
                Line {typed.error.line}
              </button>
              : {typed.error.message}
            </Notice>
          )}
          <Notice tone="bad">
            {faults.length > 0 && !isUnparsed && (
              <ul>
                {faults.map(({ path, message }, at) => (
                  <li key={at}>
                    <button className="link" onClick={() => seek({ path })}>
                      {placeOf(path)}
                    </button>
                    : {message}
                  </li>
                ))}
              </ul>
            )}
          </Notice>
          <div className="buttons">
            <span>Unsaved changes</span>
            <button onClick={discard}>Discard</button>
            <button className="primary" title="Ctrl+S" aria-keyshortcuts="Control+S Meta+S" onClick={review}>
              {isOvertaken ? "Review and merge" : "Review and save"}
            </button>
          </div>
        </section>
      )}
      {dialog === "review" && <ReviewDialog base={base} value={value} save={save} merge={merge} onClose={close} />}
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

/** A step of a rollout leaves the value as it is. If only a hidden value differs, the save finds that out. */
function overtakes(newest: Entry, base: Entry): boolean {
  if (isSameRevision(newest, base)) return false;
  const shown = ({ value }: Entry) => mapSecrets(value, (secret) => secret.masked);
  return !newest.rollout || newest.rollout.state === "promoted" || !isSame(shown(newest), shown(base));
}

/** The server judges the value; the console knows no rule of a schema. `held` is the entry, if its rollout is in the way. */
async function verdictOf(api: Api, base: Entry, value: Value): Promise<{ faults: Fault[]; held?: Summary }> {
  try {
    await api.check(base, value);
  } catch (error) {
    if (error instanceof RolloutUnderWay) return { faults: [], held: error.entry };
    if (isConflict(error)) return { faults: [] };
    if (!(error instanceof Refusal) || error.code !== "SCHEMA_INVALID") throw error;
    return { faults: error.fields.length > 0 ? error.fields : [{ path: "", message: error.message }] };
  }
  return { faults: [] };
}
