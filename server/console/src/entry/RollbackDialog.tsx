import { useCallback, useState } from "react";

import { type Entry, isConflict, isSameRevision, messageOf, useLogin } from "../api";
import { afterAborting, useAbortFirst } from "../fleet/AbortFirst";
import { useAction } from "../hooks";
import { Diff, useDiff } from "../ui/Diff";
import { Dialog, Notice } from "../ui/parts";
import type { Version } from "../value/value";
import { valuesOf } from "./useRevisionDiff";

interface Props {
  entry: Entry;
  target: Version;
  reveal: boolean;
  refresh: () => Promise<Entry>;
  onClose: () => void;
}

export function RollbackDialog({ entry, target, reveal, refresh, onClose }: Props) {
  const { api, announce } = useLogin();
  // It does not follow the store, so that a confirmation is always for the diff that was read.
  const [current, setCurrent] = useState(entry);
  const [isOvertaken, setOvertaken] = useState(false);
  // The server's objection, if the rollback would undo a kill.
  const [revival, setRevival] = useState<string>();
  const diff = useDiff(
    useCallback(
      () => valuesOf(api, current.id, current.revision, target.revision, reveal),
      [api, current, target, reveal],
    ),
  );
  const abortFirst = useAbortFirst();
  const { run, isBusy, error } = useAction();
  const rollBack = async () => {
    try {
      const revision = await afterAborting(abortFirst, () => api.rollback(current, target, revival !== undefined));
      await refresh().catch(() => undefined);
      onClose();
      announce(`Rolled back to revision ${target.revision}, as revision ${revision}.`);
    } catch (error) {
      if (!isConflict(error)) throw error;
      const newest = await refresh();
      const isMoved = !isSameRevision(newest, current);
      if (!isMoved && !messageOf(error).includes("undo the kill")) throw error;
      setCurrent(newest);
      setOvertaken(isMoved);
      setRevival(isMoved ? undefined : messageOf(error).replace(/;[^;]*$/, ""));
    }
  };
  return (
    <Dialog
      title={`Roll back to revision ${target.revision}?`}
      verb={revival ? "Roll back and revive" : isOvertaken ? "Roll back anyway" : "Roll back"}
      busy={isBusy && "Rolling back…"}
      isReady={diff.isCurrent && diff.error === undefined}
      error={error}
      onConfirm={(clicks) => {
        // The second half of a double click has not seen the warning.
        if (!(isOvertaken || revival) || clicks < 2) run(rollBack);
      }}
      onClose={onClose}
    >
      <Notice tone="warn">
        {isOvertaken &&
          `${current.updated_by} saved revision ${current.revision} meanwhile, so nothing was rolled back. Rolling back now undoes that too.`}
      </Notice>
      <Notice tone="warn">{revival && `Nothing was rolled back, because ${revival}.`}</Notice>
      <p>The whole value goes back, secrets too, as a new revision.</p>
      <Diff diff={diff} />
    </Dialog>
  );
}
