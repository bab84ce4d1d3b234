import { useCallback, useLayoutEffect, useRef, useState } from "react";

import { type Summary, useLogin } from "../api";
import { useAction } from "../hooks";
import { Diff, useDiff } from "../ui/Diff";
import { Dialog, Notice } from "../ui/parts";
import { useFleet } from "./FleetProvider";
import { type Progress, type Rollout, durationOf, isUnderWay } from "./model";
import { type Drawn, Stages } from "./Stages";

/** Up to this many, each instance is a cell of its own. */
const CELLS = 60;
const TITLES: Record<Rollout["state"], string> = {
  running: "Rolling out",
  paused: "Rollout paused",
  promoted: "Rollout complete",
  rolled_back: "Rolled back automatically",
  aborted: "Rollout aborted",
};

interface Props {
  entry: Summary;
  /** Reads the entry again. */
  refresh: () => unknown;
}

/** The entry's rollout, until the first write after its end. */
export function RolloutPanel({ entry, refresh }: Props) {
  const { rollout } = entry;
  return (
    <>
      <p role="status" className="unseen">
        {rollout && `${TITLES[rollout.state]}: ${rollout.cause}`}
      </p>
      {/* The key keeps a question about one rollout from being answered for the next. */}
      {rollout && <Panel key={rollout.began} entry={entry} rollout={rollout} refresh={refresh} />}
    </>
  );
}

function Panel({ entry, rollout, refresh }: Props & { rollout: Rollout }) {
  const { api, session } = useLogin();
  const { progress: read, error: failure } = useFleet();
  const { state, began, cause } = rollout;
  const isLive = isUnderWay(rollout);
  const isCurrent = read?.rollout?.began === began && read.rollout.stage === rollout.stage && isUnderWay(read.rollout);
  const progress = isLive && isCurrent && failure === undefined ? read : undefined;
  const [asked, setAsked] = useState<"promote" | "abort">();
  const [isOpen, setOpen] = useState(false);
  const { run, isBusy, error } = useAction();
  const toggle = async () => {
    await api.control(entry.id, state === "paused" ? "resume" : "pause", began);
    await refresh();
  };

  // The buttons go when the rollout ends, and would take the focus with them.
  const panel = useRef<HTMLElement>(null);
  const hadFocus = isLive ? false : panel.current?.contains(document.activeElement);
  useLayoutEffect(() => {
    if (hadFocus && !panel.current?.contains(document.activeElement)) panel.current?.focus({ preventScroll: true });
  });
  return (
    <section ref={panel} tabIndex={-1} className={`card staging ${state}`} aria-label="Staged rollout">
      <div className="heading">
        <div>
          <h2>{TITLES[state]}</h2>
          <p className="hint">
            Started by <bdi>{rollout.by}</bdi> at revision {began} · each stage bakes for{" "}
            {durationOf(rollout.bake_seconds)}
          </p>
        </div>
        {isLive && !session.read_only && (
          <div className="buttons">
            {/* The second half of a double click would undo the first. */}
            <button aria-disabled={isBusy} onClick={(event) => event.detail < 2 && run(toggle)}>
              {state === "paused" ? "Resume" : "Pause"}
            </button>
            <button onClick={() => setAsked("promote")}>Promote</button>
            <button className="danger" onClick={() => setAsked("abort")}>
              Abort
            </button>
          </div>
        )}
      </div>
      <Notice tone="bad">{isLive && error}</Notice>
      {!isLive && (
        <p className="cause">
          <bdi>{cause}</bdi>
        </p>
      )}
      <Stages stages={rollout.stages.map((stage, at) => ({ stage, ...lookOf(rollout, at, progress) }))} />
      {isLive && <Sides progress={failure === undefined && read?.rollout?.began === began ? read : undefined} />}
      {isLive && (
        <p className="hint">
          {failure === undefined ? outlookOf(rollout, progress) : `Its progress cannot be read just now. ${failure}`}
        </p>
      )}
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>{isLive ? "What it changes" : state === "promoted" ? "What it changed" : "What it tried"}</summary>
        {isOpen && <StagedChange id={entry.id} revision={isLive ? entry.revision : began} />}
      </details>
      {asked && isLive && (
        <ControlDialog
          entry={entry}
          began={began}
          control={asked}
          refresh={refresh}
          onClose={() => setAsked(undefined)}
        />
      )}
    </section>
  );
}

function lookOf({ state, stage, bake_seconds }: Rollout, at: number, progress?: Progress): Omit<Drawn, "stage"> {
  if (at < stage) return { filled: 1, tone: "passed", note: "passed" };
  if (state === "promoted") return { filled: 1, tone: "passed", note: at === stage ? "promoted" : "skipped" };
  if (at > stage) return { filled: 0, note: state === "running" || state === "paused" ? "to come" : "not reached" };
  if (state === "rolled_back") return { filled: 1, tone: "failed", note: "failed" };
  if (state === "aborted") return { filled: 1, tone: "stopped", note: "aborted" };
  if (state === "paused") return { filled: 0, tone: "paused", note: "paused" };
  const baked = progress?.baked_seconds ?? null;
  if (baked === null) return { filled: 0, tone: "current", note: "waiting" };
  const left = Math.max(0, bake_seconds - baked);
  return { filled: left > 0 ? baked / bake_seconds : 1, tone: "current", note: `${durationOf(left)} left` };
}

function outlookOf({ state }: Rollout, progress?: Progress): string {
  if (state === "paused") return "It stays at this stage until it is resumed. A fault still rolls it back.";
  if (progress?.waiting) return `It is ${progress.waiting}.`;
  return "It rolls back by itself if an instance on the new value rejects it, is unhealthy or crashes.";
}

/** Which value each instance runs. */
function Sides({ progress }: { progress?: Progress }) {
  const { fleet = 0, accepted = 0, staged = [] } = progress ?? {};
  const sides = [
    { name: "new", count: accepted, words: "on the new value" },
    { name: "switching", count: staged.length - accepted, words: "switching" },
    { name: "old", count: fleet - staged.length, words: "on the old value" },
  ].filter(({ count }) => count > 0);
  const cells = sides.flatMap(({ name, count }) =>
    fleet > CELLS ? [{ name, count }] : Array.from({ length: count }, () => ({ name, count: 1 })),
  );
  return (
    <div className="sides">
      <div className="cells" aria-hidden>
        {cells.map(({ name, count }, at) => (
          <span key={at} className={name} style={{ flexGrow: count }} />
        ))}
      </div>
      <p className="legend">
        {progress && fleet === 0 && "No instance is running."}
        {sides.map(({ name, count, words }) => (
          <span key={name} className={name}>
            <strong>{count.toLocaleString("en")}</strong> {words}{" "}
          </span>
        ))}
      </p>
    </div>
  );
}

/** From the entry's own value at a revision to the one that is staged there. Secrets stay hidden. */
export function StagedChange({ id, revision }: { id: string; revision: number }) {
  const { api } = useLogin();
  const load = useCallback(async () => {
    const [old, staged] = await api.compare(id, revision, revision, true);
    if (!old || !staged) throw new Error(`Revision ${revision} is no longer in the history.`);
    return [old.value, staged.value] satisfies [unknown, unknown];
  }, [api, id, revision]);
  return <Diff diff={useDiff(load)} />;
}

interface ControlProps extends Props {
  began: number;
  control: "promote" | "abort";
  onClose: () => void;
}

function ControlDialog({ entry, began, control, refresh, onClose }: ControlProps) {
  const { api } = useLogin();
  const { run, isBusy, error } = useAction();
  const isAbort = control === "abort";
  const confirm = async () => {
    await api.control(entry.id, control, began);
    await refresh();
    onClose();
  };
  return (
    <Dialog
      title={`${isAbort ? "Abort" : "Promote"} the rollout of ${entry.name || entry.id}?`}
      verb={isAbort ? "Abort rollout" : "Promote to all"}
      busy={isBusy && (isAbort ? "Aborting…" : "Promoting…")}
      error={error}
      onConfirm={(clicks) => {
        // The second half of a double click has not seen the question.
        if (clicks < 2) run(confirm);
      }}
      onClose={onClose}
    >
      <p>
        {isAbort
          ? "Every instance goes back to the old value at once, and this change is given up:"
          : "Every instance gets this change at once. The remaining stages are skipped, and nothing rolls it back by itself."}
      </p>
      <StagedChange id={entry.id} revision={began} />
    </Dialog>
  );
}
