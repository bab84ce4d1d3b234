import { type Stage, nameOfStage } from "./model";

export interface Drawn {
  stage: Stage;
  /** How much of its bar is filled, from 0 to 1. */
  filled: number;
  note: string;
  tone?: "passed" | "current" | "paused" | "failed" | "stopped";
}

/** A rollout's stages from left to right. Each says in words what its colour says. */
export function Stages({ stages }: { stages: Drawn[] }) {
  return (
    <ol className="stages" aria-label="Stages">
      {stages.map(({ stage, filled, note, tone }, at) => (
        <li key={at} className={tone} aria-current={(tone === "current" || tone === "paused") && "step"}>
          <span className="bar">
            <span style={{ width: `${filled * 100}%` }} />
          </span>
          <strong>
            <bdi>{nameOfStage(stage)}</bdi>
          </strong>{" "}
          <span className="hint">{note}</span>
        </li>
      ))}
    </ol>
  );
}
