import { useCallback, useState } from "react";

import { type Api, type Entry, UNSAVED, isSameRevision, useLogin } from "../api";
import { useRetried } from "../hooks";
import { Diff, useDiff } from "../ui/Diff";
import { Dialog, Notice } from "../ui/parts";
import { stringify } from "../value/json";
import { withMarks } from "../value/marks";
import { type Clash, identified, merge, rebased } from "../value/merge";
import { type Secret, type Value, formatPath, mapSecrets, secretsIn, valueAt } from "../value/value";

const LABELS = { mine: "Keep mine", theirs: "Take theirs" };
type Side = keyof typeof LABELS;

interface Props {
  base: Entry;
  mine: Value;
  theirs: Entry;
  onMerged: (value: Value) => void;
  onClose: () => void;
}

/** The three values, in which equal secrets have one identity. */
interface Sides extends Record<"base" | Side, Value> {
  /** Mine, without the secrets that were typed into it. */
  concealed: Value;
  /** Whether the history still has the revision that the edit started from. */
  hasBase: boolean;
}

async function sidesOf(api: Api, base: Entry, mine: Value, theirs: Entry): Promise<Sides> {
  const [[old, next], concealed] = await Promise.all([
    api.compare(base.id, base.revision, theirs.revision),
    api.concealed(base, mine),
  ]);
  // After a restore from a backup, the same number may be another revision's.
  const hasBase = old?.at === base.updated_at;
  const [before, after] = [hasBase ? [old.value] : [], next ? [next.value] : []];
  return {
    base: identified(base.value, before),
    mine: identified(mine, before),
    concealed: identified(concealed, before),
    theirs: identified(theirs.value, after),
    hasBase,
  };
}

/** Moves an edit onto the revision that overtook it. Nothing is saved here. */
export function MergeDialog({ base, mine, theirs: newest, onMerged, onClose }: Props) {
  const { api, announce } = useLogin();
  // The same revision is often read twice, which must not take the choices away from under the pointer.
  const [theirs, setTheirs] = useState(newest);
  if (!isSameRevision(theirs, newest)) setTheirs(newest);
  const loaded = useRetried(useCallback(() => sidesOf(api, base, mine, theirs), [api, base, mine, theirs]));
  const sides = loaded.isCurrent && loaded.error === undefined ? loaded.result : undefined;
  const [choices, setChoices] = useState<ReadonlyMap<string, Side>>(new Map());

  // A choice holds for one revision: a newer one may have changed the field again.
  const nameOf = ({ path }: Clash) => `${theirs.revision} ${theirs.updated_at} ${formatPath(path)}`;
  const clashes: Clash[] = [];
  const settle = (clash: Clash) => {
    clashes.push(clash);
    return clash[choices.get(nameOf(clash)) ?? "mine"];
  };
  const merged = sides ? (merge(sides.base, sides.mine, sides.theirs, settle) ?? null) : null;
  const isSettled = sides !== undefined && clashes.every((clash) => choices.has(nameOf(clash)));
  const lost = isSettled ? lostSecret(merged, sides) : undefined;

  const finish = () => {
    onMerged(rebased(merged, sides?.theirs ?? null));
    announce(`Merged with revision ${theirs.revision}. Nothing is saved yet.`);
  };
  return (
    <Dialog
      title={`Merge with revision ${theirs.revision}`}
      verb="Merge"
      isReady={isSettled && !lost}
      error={
        loaded.error ??
        (lost &&
          `Your ${formatPath(lost.from)} is a secret of a revision that the store no longer has. Cancel, and type it again.`)
      }
      onConfirm={finish}
      onClose={onClose}
    >
      <p>
        This changed while you were editing, last by <strong>{theirs.updated_by}</strong>:
      </p>
      {sides && <TheirChanges sides={sides} hasClashes={clashes.length > 0} />}
      {sides &&
        clashes.map((clash) => (
          <fieldset key={nameOf(clash)} className="clash">
            <legend>
              <code>{formatPath(clash.path) || "The value"}</code>
            </legend>
            {(["mine", "theirs"] as const).map((side) => (
              <label key={side}>
                <input
                  type="radio"
                  name={nameOf(clash)}
                  disabled={side === "mine" && lostSecret(clash.mine ?? null, sides) !== undefined}
                  checked={choices.get(nameOf(clash)) === side}
                  onChange={() => setChoices(new Map(choices).set(nameOf(clash), side))}
                />
                {LABELS[side]} <code>{describe(sides, side, clash)}</code>
              </label>
            ))}
            {lostSecret(clash.mine ?? null, sides) && (
              <p className="hint">
                Yours cannot be kept, because its hidden values went with that revision. Take theirs, and then make your
                change again.
              </p>
            )}
          </fieldset>
        ))}
    </Dialog>
  );
}

function TheirChanges({ sides: { base, theirs, hasBase }, hasClashes }: { sides: Sides; hasClashes: boolean }) {
  const diff = useDiff(
    useCallback(
      () => Promise.resolve(hasBase ? [base, theirs] : [uncompared(base), uncompared(theirs)]),
      [base, theirs, hasBase],
    ),
  );
  const isBlind = !hasBase && secretsIn(base).length > 0;
  const verdict = isBlind
    ? [
        "You changed these fields, and they may differ in the store too. Choose for each:",
        "Your changes are kept, and each hidden value that you did not change is taken from the store.",
      ]
    : ["You both changed these fields. Choose for each:", "Your changes do not overlap, so both are kept."];
  return (
    <>
      <Notice tone="warn">
        {isBlind &&
          "The store no longer has the revision that you started from, so its hidden values cannot be compared. They may or may not have changed, and this diff leaves them out."}
      </Notice>
      <Diff diff={diff} />
      <p>{verdict[hasClashes ? 0 : 1]}</p>
    </>
  );
}

/** Each stored secret as plain masked text, which does not say whether it changed. */
function uncompared(value: Value): Value {
  return mapSecrets(value, (secret) => (isStored(secret) ? secret.masked : secret));
}

function isStored({ replacement, version }: Secret): boolean {
  return replacement === undefined && version.revision !== UNSAVED.revision;
}

function describe(sides: Sides, side: Side, { path }: Clash): string {
  const value = valueAt(side === "mine" ? sides.concealed : sides.theirs, path);
  if (value === undefined) return "not set";
  return stringify(withMarks(sides.hasBase ? value : uncompared(value), sides.base, path));
}

/** A secret in `value` that only the vanished revision had. */
function lostSecret(value: Value, sides: Sides): Secret | undefined {
  if (sides.hasBase) return undefined;
  const stored = new Set(secretsIn(sides.theirs));
  return secretsIn(value).find((secret) => !stored.has(secret) && isStored(secret));
}
