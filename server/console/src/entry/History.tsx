import { useCallback, useLayoutEffect, useState } from "react";

import { type Entry, type Revision, useLogin } from "../api";
import { useLoaded } from "../hooks";
import { Diff } from "../ui/Diff";
import { Notice, Time } from "../ui/parts";
import { RollbackDialog } from "./RollbackDialog";
import { useRevisionDiff } from "./useRevisionDiff";

const PAGE = 20;
const ACTIONS: Record<Revision["action"], string> = {
  register: "Registered",
  set: "Changed",
  edit: "Edited",
  rollback: "Rolled back",
  delete: "Deleted",
  expire: "Expired",
};

interface Props {
  entry: Entry;
  canWrite: boolean;
  refresh: () => Promise<Entry>;
}

export function History({ entry, canWrite, refresh }: Props) {
  const { api, session } = useLogin();
  const { id, revision: latest, updated_at: updatedAt } = entry;
  // The revision that was asked for. Without one, the page follows the newest.
  const [asked, setAsked] = useState<number>();
  const [reveal, setReveal] = useState(false);
  const [target, setTarget] = useState<Revision>();
  const oldest = Math.max(1, latest - session.history_length + 1);
  const top = Math.min(latest, Math.max(asked ?? latest, oldest + PAGE - 1));
  const bottom = Math.max(oldest, top - PAGE + 1);
  const load = useCallback(
    async () => ({ revisions: (await api.history(id, bottom, top, false)).toReversed(), updatedAt }),
    [api, id, bottom, top, updatedAt],
  );
  const { result, error } = useLoaded(load);
  const goTo = (revision: number) => setAsked(revision < latest ? Math.max(oldest, revision) : undefined);
  const step = (label: string, revision: number, isOff: boolean) => (
    <button type="button" aria-disabled={isOff} onClick={isOff ? undefined : () => goTo(revision)}>
      {label}
    </button>
  );
  return (
    <>
      <Notice tone="bad">{error}</Notice>
      <div className="pager">
        {latest - oldest >= PAGE && (
          <form
            onSubmit={(event) => {
              event.preventDefault();
              goTo(Number(new FormData(event.currentTarget).get("revision")));
            }}
          >
            {step("Newest", latest, top === latest)}
            {step("Newer", top + PAGE, top === latest)}
            {step("Older", top - PAGE, bottom === oldest)}
            {step("Oldest", oldest, bottom === oldest)}
            <input
              name="revision"
              type="number"
              required
              min={oldest}
              max={latest}
              aria-label="Go to revision"
              placeholder="Revision"
            />
            <button>Go</button>
          </form>
        )}
        <label className="check">
          <input type="checkbox" checked={reveal} onChange={() => setReveal(!reveal)} /> Show secrets
        </label>
      </div>
      <ol className="card rows" aria-label="Revisions">
        {result?.revisions.map((revision) => (
          <Row
            key={`${revision.revision} ${revision.at}`}
            id={id}
            revision={revision}
            reveal={reveal}
            isNewest={revision.revision === latest}
            isAsked={revision.revision === (asked ?? latest)}
            onRollBack={
              canWrite && revision.revision < latest && revision.value !== null ? () => setTarget(revision) : undefined
            }
          />
        ))}
      </ol>
      {target !== undefined && (
        <RollbackDialog
          entry={entry}
          target={target}
          reveal={reveal}
          refresh={refresh}
          onClose={() => setTarget(undefined)}
        />
      )}
    </>
  );
}

interface RowProps {
  id: string;
  revision: Revision;
  reveal: boolean;
  isNewest: boolean;
  /** It is open until it is closed by hand. */
  isAsked: boolean;
  onRollBack?: () => void;
}

function Row(props: RowProps) {
  const { revision, at, by, action } = props.revision;
  const [isOpen, setOpen] = useState(props.isAsked);
  useLayoutEffect(() => {
    if (props.isAsked) setOpen(true);
  }, [props.isAsked]);
  return (
    <li className="revision">
      <div>
        <button className="disclosure" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          <strong>Revision {revision}</strong>
          <span className="hint">
            {ACTIONS[action]} by {by} · <Time at={at} />
          </span>
        </button>
        {props.isNewest && <span className="badge good">current</span>}
        {props.onRollBack && (
          <button aria-label={`Roll back to revision ${revision}`} onClick={props.onRollBack}>
            Roll back
          </button>
        )}
      </div>
      {/* The key takes revealed secrets off the screen at once, whether or not the server answers. */}
      {isOpen && <Change key={String(props.reveal)} {...props} />}
    </li>
  );
}

function Change({ id, revision: { revision }, reveal }: RowProps) {
  return <Diff diff={useRevisionDiff(id, revision - 1, revision, reveal)} />;
}
