import { useCallback, useLayoutEffect, useState } from "react";

import { type Entry, type Revision, useLogin } from "../api";
import type { Rollout } from "../fleet/model";
import { StagedChange } from "../fleet/RolloutPanel";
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

const STEPS: Record<Rollout["step"], string> = {
  started: "Rollout started",
  advanced: "Rollout advanced",
  refilled: "Rollout took other instances",
  paused: "Rollout paused",
  resumed: "Rollout resumed",
  killed: "Killed during a rollout",
  registered: "Registered during a rollout",
  promoted: "Rollout promoted",
  rolled_back: "Rollout rolled back",
  aborted: "Rollout aborted",
};

/** Whether it is a step of a rollout that leaves the entry's own value as it was. */
function isOnlyStep({ rollout, action }: Revision): boolean {
  return Boolean(rollout) && action === "set" && rollout?.step !== "promoted" && rollout?.step !== "killed";
}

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
              canWrite && revision.revision < latest && revision.value !== null && !isOnlyStep(revision)
                ? () => setTarget(revision)
                : undefined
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
  const { revision, at, by, action, rollout } = props.revision;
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
            {rollout ? STEPS[rollout.step] : ACTIONS[action]}{" "}
            {rollout && by === "rollout" ? "automatically" : `by ${by}`} · <Time at={at} />
          </span>
        </button>
        {props.isNewest && <span className="badge good">current</span>}
        {props.onRollBack && (
          <button aria-label={`Roll back to revision ${revision}`} onClick={props.onRollBack}>
            Roll back
          </button>
        )}
      </div>
      {rollout && (
        <p className={rollout.step === "rolled_back" ? "cause fault" : "cause hint"}>
          <bdi>{rollout.cause}</bdi>
        </p>
      )}
      {/* The key takes revealed secrets off the screen at once, whether or not the server answers. */}
      {isOpen && !isOnlyStep(props.revision) && <Change key={String(props.reveal)} {...props} />}
      {isOpen && rollout && isOnlyStep(props.revision) && (
        <>
          <p className="hint">The change that was staged, with its secrets hidden:</p>
          <StagedChange id={props.id} revision={rollout.began} />
        </>
      )}
    </li>
  );
}

function Change({ id, revision: { revision }, reveal }: RowProps) {
  return <Diff diff={useRevisionDiff(id, revision - 1, revision, reveal)} />;
}
