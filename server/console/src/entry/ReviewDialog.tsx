import { useCallback } from "react";

import { type Entry, useLogin } from "../api";
import { useAction } from "../hooks";
import { Diff, useDiff } from "../ui/Diff";
import { Dialog } from "../ui/parts";
import type { Value } from "../value/value";

interface Props {
  base: Entry;
  value: Value;
  save: () => Promise<void>;
  onClose: () => void;
}

export function ReviewDialog({ base, value, save, onClose }: Props) {
  const { api } = useLogin();
  const diff = useDiff(useCallback(async () => [base.value, await api.concealed(base.id, value)], [api, base, value]));
  const { run, isBusy, error } = useAction();
  return (
    <Dialog
      title={`Save ${base.name || base.id}?`}
      verb="Save"
      busy={isBusy && "Saving…"}
      isReady={diff.isCurrent && diff.error === undefined}
      error={error}
      onConfirm={() => run(save)}
      onClose={onClose}
    >
      <Diff diff={diff} />
    </Dialog>
  );
}
