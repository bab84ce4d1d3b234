import { useCallback, useState } from "react";

import { type Api, type Entry, useLogin } from "../api";
import { useLoaded } from "../hooks";
import { Diff, useDiff } from "../ui/Diff";
import { Dialog } from "../ui/parts";
import { stringify } from "../value/json";
import { withMarks } from "../value/marks";
import { type Clash, identified, merge, rebased } from "../value/merge";
import { type Value, formatPath, secretsIn, valueAt } from "../value/value";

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
    api.concealed(base.id, mine),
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
export function MergeDialog({ base, mine, theirs, onMerged, onClose }: Props) {
  const { api, announce } = useLogin();
  const loaded = useLoaded(useCallback(() => sidesOf(api, base, mine, theirs), [api, base, mine, theirs]));
  const sides = loaded.isCurrent && loaded.error === undefined ? loaded.result : undefined;
  const [choices, setChoices] = useState<ReadonlyMap<string, Side>>(new Map());

  // A choice holds for one revision: a newer one may have changed the field again.
  const nameOf = ({ path }: Clash) => `${theirs.revision} ${formatPath(path)}`;
  const clashes: Clash[] = [];
  const settle = (clash: Clash) => {
    clashes.push(clash);
    return clash[choices.get(nameOf(clash)) ?? "mine"];
  };
  const merged = sides ? (merge(sides.base, sides.mine, sides.theirs, settle) ?? null) : null;
  const isSettled = sides !== undefined && clashes.every((clash) => choices.has(nameOf(clash)));
  const lost = isSettled && !sides.hasBase ? lostSecret(merged, sides) : undefined;

  const finish = () => {
    onMerged(rebased(merged, sides?.theirs ?? null));
    announce(`Merged with revision ${theirs.revision}. Nothing is saved yet.`);
  };
  return (
    <Dialog
      title={`Merge with revision ${theirs.revision}`}
      verb="Merge"
      isReady={isSettled && !lost}
      error={loaded.error ?? lost}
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
                  checked={choices.get(nameOf(clash)) === side}
                  onChange={() => setChoices(new Map(choices).set(nameOf(clash), side))}
                />
                {LABELS[side]} <code>{describe(sides, side, clash)}</code>
              </label>
            ))}
          </fieldset>
        ))}
    </Dialog>
  );
}

function TheirChanges({ sides: { base, theirs }, hasClashes }: { sides: Sides; hasClashes: boolean }) {
  const diff = useDiff(useCallback(() => Promise.resolve([base, theirs]), [base, theirs]));
  return (
    <>
      <Diff diff={diff} />
      <p>
        {hasClashes
          ? "You both changed these fields. Choose for each:"
          : "Your changes do not overlap, so both are kept."}
      </p>
    </>
  );
}

function describe(sides: Sides, side: Side, { path }: Clash): string {
  const value = valueAt(side === "mine" ? sides.concealed : sides.theirs, path);
  return value === undefined ? "not set" : stringify(withMarks(value, sides.base, path));
}

/** Says so if the merge needs a secret that only the vanished revision had. */
function lostSecret(merged: Value, sides: Sides): string | undefined {
  const stored = new Set(secretsIn(sides.theirs));
  const lost = secretsIn(merged).find((secret) => !stored.has(secret) && secret.replacement === undefined);
  return (
    lost &&
    `Your ${formatPath(lost.from)} is a secret of a revision that the store no longer has. Take theirs, or cancel and type it again.`
  );
}
