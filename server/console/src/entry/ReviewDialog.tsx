import { useCallback, useState } from "react";

import { type Api, type Entry, isConflict, useLogin } from "../api";
import type { Plan } from "../fleet/model";
import { PlanFields, USUAL_PLAN, planOf } from "../fleet/PlanFields";
import { useAction, useLoaded } from "../hooks";
import { Diff, useDiff } from "../ui/Diff";
import { Dialog, Notice } from "../ui/parts";
import { type Value, formatPath, isTemplate, mapSecrets } from "../value/value";

interface Props {
  base: Entry;
  value: Value;
  save: (plan?: Plan) => Promise<void>;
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
  const [isStaged, setStaged] = useState(false);
  const [typed, setTyped] = useState(USUAL_PLAN);
  const plan = isStaged ? planOf(typed).plan : undefined;
  const verb = isStaged ? "Start rollout" : "Save";
  return (
    <Dialog
      title={`Save ${base.name || base.id}?`}
      verb={exposed.length > 0 ? `${verb} and show` : verb}
      busy={isBusy && "Saving…"}
      isReady={
        (!isStaged || plan !== undefined) &&
        [diff, review].every(({ isCurrent, error }) => isCurrent && error === undefined)
      }
      error={error ?? review.error}
      onConfirm={() => run(isOvertaken ? merge : () => save(plan))}
      onClose={onClose}
    >
      <Notice tone="warn">
        {exposed.length > 0 &&
          `Once this is saved, the hidden value at ${exposed.join(" and at ")} will be shown in clear, here and in the history.`}
      </Notice>
      <Diff diff={diff} />
      <fieldset className="plan" aria-label="How to save" disabled={isBusy}>
        <label className="check">
          <input type="checkbox" checked={isStaged} onChange={() => setStaged(!isStaged)} /> Roll out in stages
        </label>
        {isStaged && <PlanFields typed={typed} onTyped={setTyped} />}
      </fieldset>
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
