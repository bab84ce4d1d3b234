import { useState } from "react";

import { type Entry, useLogin } from "../api";
import { useAction } from "../hooks";
import { Diff, useDiff } from "../ui/Diff";
import { Dialog } from "../ui/parts";
import { stringify } from "../value/json";
import { withMarks } from "../value/marks";
import { type Clash, merge, successor } from "../value/merge";
import { type Optional, Secret, type Value, formatPath, mapLeaves, secretsIn } from "../value/value";

const SIDES = { mine: "Keep mine", theirs: "Take theirs" };
type Side = keyof typeof SIDES;

interface Props {
  base: Entry;
  mine: Value;
  theirs: Entry;
  onMerged: (value: Value) => void;
  onClose: () => void;
}

/** Moves an edit onto the revision that overtook it. Nothing is saved here. */
export function MergeDialog({ base, mine, theirs, onMerged, onClose }: Props) {
  const { api, announce } = useLogin();
  const diff = useDiff(base.value, theirs.value);
  const [choices, setChoices] = useState<ReadonlyMap<string, Side>>(new Map());
  const { run, isBusy, error } = useAction();

  // A choice holds for one revision: a newer one may have changed the field again.
  const nameOf = ({ path }: Clash) => `${theirs.revision} ${formatPath(path)}`;
  const clashes: Clash[] = [];
  const merged =
    merge(base.value, mine, theirs.value, (clash) => {
      clashes.push(clash);
      return clash[choices.get(nameOf(clash)) ?? "mine"];
    }) ?? null;

  const finish = async () => {
    const moved = new Map<Secret, Secret>();
    for (const secret of secretsIn(merged)) {
      if (secret.revision === theirs.revision || secret.replacement !== undefined) continue;
      // A save can keep only what the newest revision holds, so any other secret has to be sent.
      moved.set(
        secret,
        successor(secret, base.value, theirs.value) ?? secret.replacedBy(await api.reveal(base.id, secret)),
      );
    }
    onMerged(mapLeaves(merged, (leaf) => (leaf instanceof Secret ? (moved.get(leaf) ?? leaf) : leaf)));
    announce(`Merged with revision ${theirs.revision}. Nothing is saved yet.`);
  };
  return (
    <Dialog
      title={`Merge with revision ${theirs.revision}`}
      verb="Merge"
      isReady={!isBusy && clashes.every((clash) => choices.has(nameOf(clash)))}
      error={error}
      onConfirm={() => run(finish)}
      onClose={onClose}
    >
      <p>
        This changed while you were editing, last by <strong>{theirs.updated_by}</strong>:
      </p>
      <Diff diff={diff} />
      <p>
        {clashes.length > 0
          ? "You both changed these fields. Choose for each:"
          : "Your changes do not overlap, so both are kept."}
      </p>
      {clashes.map((clash) => (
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
              {SIDES[side]} <code>{describe(clash[side])}</code>
            </label>
          ))}
        </fieldset>
      ))}
    </Dialog>
  );
}

function describe(value: Optional): string {
  return value === undefined ? "not set" : stringify(withMarks(value));
}
