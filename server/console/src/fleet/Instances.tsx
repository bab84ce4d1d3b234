import { useState } from "react";

import { Notice, Time, useShortened } from "../ui/parts";
import { useFleet } from "./FleetProvider";
import { type Instance, countOf, isUnderWay, labelsOf } from "./model";

/** In the order of the list: what needs attention comes first. Each has its badge's tone. */
const STATES = {
  rejected: "bad",
  unhealthy: "bad",
  crashed: "bad",
  pending: "warn",
  lost: "warn",
  "new value": "accent",
  "old value": "",
  accepted: "good",
  exited: "",
};
type State = keyof typeof STATES;
const byName = new Intl.Collator(undefined, { numeric: true });

export function Instances() {
  const { fleet, progress, error } = useFleet();
  const [filter, setFilter] = useState("");
  const [chosen, setChosen] = useState("");
  const staged = isUnderWay(progress?.rollout) ? new Set(progress?.staged) : undefined;
  const stateOf = ({ ended, state, name }: Instance): State =>
    ended ?? (staged && state === "accepted" ? (staged.has(name) ? "new value" : "old value") : state);

  const groups = new Map(Object.keys(STATES).map((state): [string, Instance[]] => [state, []]));
  for (const instance of [...(fleet?.instances ?? []), ...(fleet?.ended ?? [])])
    groups.get(stateOf(instance))?.push(instance);
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (instance: Instance) => {
    const text = [instance.name, ...labelsOf(instance), instance.rejection, instance.unhealthy].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  };
  const found = [...groups].flatMap(([state, group]) =>
    chosen && chosen !== state ? [] : group.filter(matches).sort((a, b) => byName.compare(a.name, b.name)),
  );
  const [listed, more] = useShortened(found);

  const failure = <Notice tone="warn">{error && `The instances cannot be read just now. ${error}`}</Notice>;
  if (!fleet) return failure;
  const isEmpty = fleet.total + fleet.ended.length === 0;
  if (isEmpty && !filter && !chosen) {
    return (
      <>
        {failure}
        <p className="card empty">
          No instance follows this entry. A process is listed here while it watches the entry or subscribes to it.
        </p>
      </>
    );
  }
  return (
    <>
      {failure}
      <div className="toolbar">
        <label>
          Find an instance
          <input
            type="search"
            placeholder="Name, label or reason"
            value={filter}
            onChange={(event) => setFilter(event.currentTarget.value)}
          />
        </label>
        <label>
          State
          <select aria-label="State" value={chosen} onChange={(event) => setChosen(event.currentTarget.value)}>
            <option value="">any</option>
            {[...groups]
              .filter(([state, group]) => group.length > 0 || state === chosen)
              .map(([state, group]) => (
                <option key={state} value={state}>
                  {`${state} (${group.length})`}
                </option>
              ))}
          </select>
        </label>
      </div>
      <p className="hint">
        {countOf(fleet.total)} running{fleet.ended.length > 0 && `, and ${fleet.ended.length} ended lately`}.
        {(words.length > 0 || chosen) && ` Found: ${found.length}.`}
      </p>
      <ul className="card rows" aria-label="Instances">
        {listed.map((instance) => (
          <Row key={instance.key} instance={instance} state={stateOf(instance)} />
        ))}
      </ul>
      {more}
    </>
  );
}

function Row({ instance, state }: { instance: Instance; state: State }) {
  const { name, revision, rejection, rejected_revision, unhealthy, ended } = instance;
  return (
    <li className="instance">
      <span className="who">
        <strong>
          <bdi>{name}</bdi>
        </strong>
        {labelsOf(instance).map((label) => (
          <code key={label} className="hint">
            <bdi>{label}</bdi>
          </code>
        ))}
      </span>
      <span className={`badge ${STATES[state]}`}>{state}</span>
      <span className="hint runs">
        {ended ? "Ran" : "Runs"} {revision > 0 ? `revision ${revision}` : "no revision"} · started{" "}
        <Time at={instance.started_at} />
      </span>
      {rejection !== null && (
        <p className="fault">
          Rejected revision {rejected_revision}: <bdi>{rejection}</bdi>
        </p>
      )}
      {unhealthy !== null && (
        <p className="fault">
          Unhealthy: <bdi>{unhealthy}</bdi>
        </p>
      )}
      {instance.needs_restart && !ended && <p className="hint">Part of the change waits for its restart.</p>}
      {ended === "lost" && <p className="hint">Its server went away, so it may well be running.</p>}
    </li>
  );
}
