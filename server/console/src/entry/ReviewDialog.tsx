import { useCallback } from "react";

import { type Api, type Entry, isConflict, useLogin } from "../api";
import { useAction, useLoaded } from "../hooks";
import { Diff, useDiff } from "../ui/Diff";
import { Dialog, Notice } from "../ui/parts";
import { type Value, formatPath, isTemplate, mapSecrets } from "../value/value";

interface Props {
  base: Entry;
  value: Value;
  save: () => Promise<void>;
  /** Called in place of `save` if the entry is known to have changed. */
  merge: () => Promise<void>;
  onClose: () => void;
}

export function ReviewDialog({ base, value, save, merge, onClose }: Props) {
  const { api } = useLogin();
  const review = useLoaded(useCallback(() => reviewOf(api, base, value), [api, base, value]));
  const diff = useDiff(useCallback(async () => [base.value, await api.concealed(base, value)], [api, base, value]));
  const { exposed = [], isOvertaken = false } = review.result ?? {};
  const { run, isBusy, error } = useAction();
  return (
    <Dialog
      title={`Save ${base.name || base.id}?`}
      verb={exposed.length > 0 ? "Save and show" : "Save"}
      busy={isBusy && "Saving…"}
      isReady={[diff, review].every(({ isCurrent, error }) => isCurrent && error === undefined)}
      error={error ?? review.error}
      onConfirm={() => run(isOvertaken ? merge : save)}
      onClose={onClose}
    >
      <Notice tone="warn">
        {exposed.length > 0 &&
          `Once this is saved, the hidden value at ${exposed.join(" and at ")} will be shown in clear, here and in the history.`}
      </Notice>
      <Diff diff={diff} />
    </Dialog>
  );
}

/** `exposed` has the paths that the diff shows as hidden, and that the server will not hide. */
async function reviewOf(api: Api, base: Entry, value: Value): Promise<{ exposed?: string[]; isOvertaken?: boolean }> {
  try {
    const [exposed, concealed] = await Promise.all([api.check(base, value), api.concealed(base, value)]);
    // A text that was typed over a secret keeps its replacement here only if the server did not hide it.
    mapSecrets(concealed, (secret, path) => {
      if (secret.replacement && !isTemplate(secret.replacement)) exposed.push(formatPath(path));
      return secret;
    });
    return { exposed };
  } catch (error) {
    if (!isConflict(error)) throw error;
    return { isOvertaken: true };
  }
}
