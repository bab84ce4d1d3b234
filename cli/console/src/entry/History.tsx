import { useCallback, useMemo, useState } from "react";

import { type Entry, type Revision, useLogin } from "../api";
import { useAction, useLoaded } from "../hooks";
import { Diff, useDiff } from "../ui/Diff";
import { Dialog, Notice, Time } from "../ui/parts";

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
  refresh: () => Promise<void>;
}

export function History({ entry: { id, revision: latest }, canWrite, refresh }: Props) {
  const { api } = useLogin();
  const [count, setCount] = useState(PAGE);
  const [reveal, setReveal] = useState(false);
  const [target, setTarget] = useState<number>();
  // One more than is listed, to compare the oldest with.
  const load = useCallback(
    () => api.history(id, Math.max(1, latest - count), latest, reveal),
    [api, id, latest, count, reveal],
  );
  const { result, error } = useLoaded(load);
  const revisions = useMemo(() => result?.toReversed() ?? [], [result]);
  const [newest, chosen] = [revisions[0], revisions.find(({ revision }) => revision === target)];
  return (
    <>
      <Notice tone="bad">{error}</Notice>
      <label className="check">
        <input type="checkbox" checked={reveal} onChange={() => setReveal(!reveal)} /> Show secrets
      </label>
      <ol className="card rows" aria-label="Revisions">
        {revisions.slice(0, count).map((revision, at) => (
          <Row
            key={revision.revision}
            revision={revision}
            previous={revisions[at + 1]}
            isNewest={at === 0}
            onRollBack={canWrite && at > 0 && revision.value !== null ? () => setTarget(revision.revision) : undefined}
          />
        ))}
      </ol>
      {revisions.length > count && <button onClick={() => setCount(count + PAGE)}>Show older</button>}
      {newest && chosen && (
        <RollbackDialog id={id} from={newest} to={chosen} refresh={refresh} onClose={() => setTarget(undefined)} />
      )}
    </>
  );
}

function Row(props: { revision: Revision; previous?: Revision; isNewest: boolean; onRollBack?: () => void }) {
  const { revision, at, by, action } = props.revision;
  const [isOpen, setOpen] = useState(props.isNewest);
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
      {isOpen && <Change {...props} />}
    </li>
  );
}

function Change({ revision, previous }: { revision: Revision; previous?: Revision }) {
  return <Diff diff={useDiff(previous?.value ?? null, revision.value)} />;
}

function RollbackDialog(props: {
  id: string;
  from: Revision;
  to: Revision;
  refresh: () => Promise<void>;
  onClose: () => void;
}) {
  const { id, from, to, refresh, onClose } = props;
  const { api, announce } = useLogin();
  const diff = useDiff(from.value, to.value);
  const { run, isBusy, error } = useAction();
  const rollBack = async () => {
    const revision = await api.rollback(id, to.revision);
    onClose();
    announce(`Rolled back to revision ${to.revision}, as revision ${revision}.`);
    await refresh();
  };
  return (
    <Dialog
      title={`Roll back to revision ${to.revision}?`}
      verb="Roll back"
      isReady={diff.isCurrent && !isBusy}
      error={error}
      onConfirm={() => run(rollBack)}
      onClose={onClose}
    >
      <p>The whole value goes back, secrets too, as a new revision.</p>
      <Diff diff={diff} />
    </Dialog>
  );
}
