import { useState } from "react";

import type { Summary } from "../api";
import { useFleet } from "./FleetProvider";
import { type Fleet, type Instance, hasFault, isUnderWay } from "./model";

const NAMED = 3;

/** The fleet, once it is judged against this revision. Both sides of a rollout accept the same one, which says nothing. */
function useJudged(entry: Summary): Fleet | undefined {
  const { fleet, error } = useFleet();
  const isJudged = fleet && error === undefined && fleet.revision >= entry.revision && fleet.total > 0;
  return isJudged && !isUnderWay(entry.rollout) ? fleet : undefined;
}

function summaryOf({ accepted, total }: Fleet): string {
  return `accepted by ${accepted.toLocaleString("en")} of ${total.toLocaleString("en")}`;
}

function faultOf({ state, rejection, unhealthy, rejected_revision }: Instance): string {
  return state === "rejected" ? `rejected revision ${rejected_revision}: ${rejection}` : `is unhealthy: ${unhealthy}`;
}

export function AcceptanceBadge({ entry }: { entry: Summary }) {
  const fleet = useJudged(entry);
  if (!fleet) return null;
  const tone = fleet.instances.some(hasFault) ? "bad" : fleet.accepted < fleet.total ? "warn" : "good";
  return (
    <a className={`badge acceptance ${tone}`} href={`#/entries/${entry.id}/instances`}>
      {summaryOf(fleet)}
    </a>
  );
}

/** Names the instances that refused the entry's revision, and why. */
export function Refusals({ entry }: { entry: Summary }) {
  const fleet = useJudged(entry);
  const faulty = fleet?.instances.filter(hasFault) ?? [];
  // A screen reader hears the outcome of each new revision once, and not every report of a fleet that comes and goes.
  const [spoken, setSpoken] = useState({ at: entry.updated_at, text: "" });
  if (fleet && spoken.at !== entry.updated_at && !entry.rollout && fleet.accepted + faulty.length === fleet.total) {
    const faults = faulty.slice(0, NAMED).map((instance) => ` ${instance.name} ${faultOf(instance)}.`);
    setSpoken({ at: entry.updated_at, text: `Revision ${fleet.revision} is ${summaryOf(fleet)}.${faults.join("")}` });
  }
  return (
    <>
      <p role="status" className="unseen">
        {spoken.text}
      </p>
      {faulty.length > 0 && (
        <div role="group" aria-label="Refusals" className="notice bad refusals">
          {faulty.slice(0, NAMED).map((instance) => (
            <p key={instance.key}>
              <strong>
                <bdi>{instance.name}</bdi>
              </strong>{" "}
              {faultOf(instance)}
            </p>
          ))}
          {faulty.length > NAMED && <a href={`#/entries/${entry.id}/instances`}>and {faulty.length - NAMED} more</a>}
        </div>
      )}
    </>
  );
}
