import { useId } from "react";

import { useFleet } from "./FleetProvider";
import { type Instance, type Plan, type Stage, countOf, durationOf, labelsOf } from "./model";
import { Stages } from "./Stages";

const SUGGESTED_LABELS = 50;
const UNITS: Partial<Record<string, number>> = { s: 1, m: 60, min: 60, h: 3600 };

/** A plan as it is typed. */
export interface TypedPlan {
  percents: string;
  bake: string;
  label: string;
}

export const USUAL_PLAN: TypedPlan = { percents: "10, 50, 100", bake: "60s", label: "" };

/** Only reads the text. The server says which plans it can follow. */
export function planOf(typed: TypedPlan): { plan?: Plan; faults: Partial<TypedPlan> } {
  const percents = typed.percents.split(/[\s,%]+/).filter(Boolean);
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) *([a-z]+)$/.exec(typed.bake.trim()) ?? [];
  const seconds = Number(amount) * (UNITS[unit] ?? NaN);
  const faults: Partial<TypedPlan> = {};
  if (!percents.every((percent) => /^\d{1,3}$/.test(percent)))
    faults.percents = "Write whole numbers, as in 10, 50, 100.";
  if (!Number.isFinite(seconds)) faults.bake = "Write a time, as in 30s, 5m or 1h.";
  if (Object.keys(faults).length > 0) return { faults };
  return {
    plan: { percents: percents.map(Number), bake_seconds: seconds, first_to: typed.label.trim() || undefined },
    faults,
  };
}

export function PlanFields({ typed, onTyped }: { typed: TypedPlan; onTyped: (typed: TypedPlan) => void }) {
  const { fleet } = useFleet();
  const id = useId();
  const { plan, faults } = planOf(typed);
  const labels = [...new Set(fleet?.instances.flatMap(labelsOf))].filter((label) => label.includes(typed.label.trim()));
  const box = (name: keyof TypedPlan, label: string, hint: string) => (
    <div>
      <label>
        {label}
        <input
          spellcheck={false}
          autoCapitalize="off"
          list={name === "label" ? `${id}-labels` : undefined}
          aria-invalid={faults[name] !== undefined}
          aria-describedby={`${id}-${name}`}
          value={typed[name]}
          onChange={(event) => onTyped({ ...typed, [name]: event.currentTarget.value })}
        />
      </label>
      <p id={`${id}-${name}`} className={faults[name] ? "fault" : "hint"}>
        {faults[name] ?? hint}
      </p>
    </div>
  );
  return (
    <>
      <div className="toolbar">
        {box("percents", "Stages, in %", "Shares of the instances")}
        {box("bake", "Bake time", "How long each stage runs")}
        {box("label", "First to the label", "Optional, as in canary=yes")}
      </div>
      <datalist id={`${id}-labels`}>
        {labels.slice(0, SUGGESTED_LABELS).map((label) => (
          <option key={label} value={label} />
        ))}
      </datalist>
      {fleet?.total === 0 && (
        <p className="notice warn">No instance follows this entry, so none could try the value.</p>
      )}
      {plan && fleet && fleet.total > 0 && <Preview plan={plan} instances={fleet.instances} />}
    </>
  );
}

function Preview({ plan: { percents, first_to, bake_seconds }, instances }: { plan: Plan; instances: Instance[] }) {
  const labelled = instances.filter((instance) => labelsOf(instance).includes(first_to ?? "")).length;
  const drawn = (stage: Stage, count: number) => ({ stage, filled: count / instances.length, note: countOf(count) });
  const stages = [
    ...(first_to ? [drawn({ label: first_to }, labelled)] : []),
    ...percents.map((percent) =>
      drawn({ percent }, Math.max(1, labelled, Math.floor((instances.length * Math.min(percent, 100)) / 100))),
    ),
  ];
  if (stages.length === 0) return null;
  return (
    <>
      <Stages stages={stages} />
      <p className="hint">
        It takes at least {durationOf(stages.length * bake_seconds)}, and then every instance gets the value. It rolls
        back by itself if an instance on the new value rejects it, is unhealthy or crashes.
      </p>
    </>
  );
}
