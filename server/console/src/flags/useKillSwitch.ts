import { useState } from "react";

import { InDoubt, useLogin } from "../api";
import { useAction } from "../hooks";
import type { Write } from "./FlagCard";

export interface KillSwitch {
  set: (killed: boolean) => void;
  /** The button's label while a call is under way. */
  busy?: string;
  /** What became of a call that failed, or got no answer. */
  outcome?: { tone: "bad" | "warn"; message: string };
}

/** Has an action of its own, so that a kill never waits for another change. */
export function useKillSwitch(key: string, isKilled: boolean, isCurrent: boolean, write?: Write): KillSwitch {
  const { announce } = useLogin();
  const { run, isBusy, error } = useAction();
  const [last, setLast] = useState<{ killed: boolean; isInDoubt: boolean }>();
  const set = (killed: boolean) =>
    run(async () => {
      setLast({ killed, isInDoubt: false });
      try {
        await write?.("killed", killed);
        announce(`${key} is ${killed ? "killed" : "revived"}.`);
      } catch (error) {
        if (!(error instanceof InDoubt)) throw error;
        setLast({ killed, isInDoubt: true });
      }
    });
  if (!last) return { set };
  if (isBusy) return { set, busy: last.killed ? "Killing…" : "Reviving…" };

  const [call, state] = last.killed ? ["kill", "killed"] : ["revival", "revived"];
  const report = (tone: "bad" | "warn", message: string) => ({ set, outcome: { tone, message } });
  const isDone = isCurrent && isKilled === last.killed;
  if (error !== undefined) return isDone ? { set } : report("bad", `${key} was not ${state}. ${error}`);
  if (!last.isInDoubt) return { set };
  if (!isCurrent) return report("bad", `The ${call} got no answer, so ${key} may not be ${state}. Checking…`);
  return isDone
    ? report("warn", `The ${call} got no answer, but the store now shows that ${key} is ${state}.`)
    : report("bad", `The ${call} got no answer, and the store now shows that ${key} is not ${state}.`);
}
