// Instances and rollouts, as the server describes them.

export interface Instance {
  key: string;
  name: string;
  labels: Record<string, string>;
  started_at: number;
  state: "accepted" | "pending" | "rejected" | "unhealthy";
  /** The one that it runs, or 0 for none. */
  revision: number;
  rejected_revision: number | null;
  rejection: string | null;
  unhealthy: string | null;
  needs_restart: boolean;
  ended: "exited" | "crashed" | "lost" | null;
}

export interface Fleet {
  /** The entry's, against which each state is judged. */
  revision: number;
  accepted: number;
  total: number;
  instances: Instance[];
  ended: Instance[];
}

export type Stage = { label: string } | { percent: number };
export type Control = "pause" | "resume" | "promote" | "abort";
type End = "promoted" | "rolled_back" | "aborted";

export interface Rollout {
  /** The revision that started it. */
  began: number;
  by: string;
  state: "running" | "paused" | End;
  stages: Stage[];
  stage: number;
  bake_seconds: number;
  /** What this revision did. */
  step: "started" | "advanced" | "refilled" | "paused" | "resumed" | "killed" | "registered" | End;
  cause: string;
}

export interface Progress {
  rollout: Rollout | null;
  fleet: number;
  /** The names of the instances that get the new value. */
  staged: string[];
  /** How many of those run it. */
  accepted: number;
  baked_seconds: number | null;
  waiting: string | null;
}

export interface Plan {
  percents: number[];
  bake_seconds: number;
  first_to?: string;
}

export function isUnderWay(rollout: Rollout | null | undefined): boolean {
  return rollout?.state === "running" || rollout?.state === "paused";
}

export function hasFault({ state }: Instance): boolean {
  return state === "rejected" || state === "unhealthy";
}

export function labelsOf({ labels }: Instance): string[] {
  return Object.entries(labels).map(([key, value]) => `${key}=${value}`);
}

export function nameOfStage(stage: Stage): string {
  return "label" in stage ? stage.label : `${stage.percent}%`;
}

export function countOf(instances: number): string {
  return `${instances.toLocaleString("en")} ${instances === 1 ? "instance" : "instances"}`;
}

/** In its two largest units, such as `2 min 30 s`. */
export function durationOf(seconds: number): string {
  const whole = Math.ceil(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor((whole % 3600) / 60)];
  const parts = [
    hours > 0 && `${hours} h`,
    minutes > 0 && `${minutes} min`,
    !hours && whole % 60 > 0 && `${whole % 60} s`,
  ];
  return parts.filter(Boolean).join(" ") || "0 s";
}
