// Kills and revivals belong to the whole console, so that leaving the Flags page loses no news of one.

import { useCallback, useState } from "react";

import { InDoubt, messageOf, useLogin } from "../api";
import { useWindowEvent } from "../hooks";

const SLOW_MILLISECONDS = 3000;

export interface Switch {
  /** The entry's. */
  id: string;
  key: string;
  /** False for a revival. */
  killed: boolean;
}

/** One that is under way, or did not plainly succeed. */
export interface Attempt extends Switch {
  /** After `unanswered`, the store is read, and shows that the change is `made` or `missing`. */
  stage: "sent" | "slow" | "failed" | "unanswered" | "made" | "missing";
  error?: string;
}

export interface Kills {
  attempts: Attempt[];
  /** Waits for no other change. */
  start: (wanted: Switch, write: () => Promise<void>) => void;
  /** Takes note of whether the store now holds what a finished attempt asked for. */
  observe: (attempt: Attempt, isMade: boolean) => void;
  dismiss: (attempt: Attempt) => void;
}

export function useKills(): Kills {
  const { announce } = useLogin();
  const [attempts, setAttempts] = useState<Attempt[]>([]);
  useWindowEvent("beforeunload", (event) => {
    if (attempts.some(isPending)) event.preventDefault();
  });
  const start: Kills["start"] = (wanted, write) => {
    const isOther = ({ id, key }: Attempt) => id !== wanted.id || key !== wanted.key;
    const reach = (stage: Attempt["stage"], error?: string) =>
      setAttempts((all) => [...all.filter(isOther), { ...wanted, stage, error }]);
    reach("sent");
    const timer = setTimeout(() => reach("slow"), SLOW_MILLISECONDS);
    write()
      .finally(() => clearTimeout(timer))
      .then(
        () => {
          setAttempts((all) => all.filter(isOther));
          announce(`${wanted.key} is ${wanted.killed ? "killed" : "revived"}.`);
        },
        (error: unknown) => reach(error instanceof InDoubt ? "unanswered" : "failed", messageOf(error)),
      );
  };
  const observe = useCallback<Kills["observe"]>((attempt, isMade) => {
    const stage = isMade ? "made" : "missing";
    if (attempt.stage === "failed") {
      if (isMade) setAttempts((all) => all.filter((other) => other !== attempt));
    } else if (attempt.stage !== stage) {
      setAttempts((all) => all.map((other) => (other === attempt ? { ...attempt, stage } : other)));
    }
  }, []);
  return {
    attempts,
    start,
    observe,
    dismiss: (attempt) => setAttempts((all) => all.filter((other) => other !== attempt)),
  };
}

export function isPending({ stage }: Attempt): boolean {
  return stage === "sent" || stage === "slow";
}

/** Nothing while an answer can still be expected at once. */
export function reportOf({ key, killed, stage, error = "" }: Attempt): { tone: "bad" | "warn"; message?: string } {
  const [call, state] = killed ? ["kill", "killed"] : ["revival", "revived"];
  const messages = {
    sent: undefined,
    slow: `The server has not answered yet, so ${key} may not be ${state}. Still waiting…`,
    failed: `${key} was not ${state}. ${error}`,
    unanswered: `The ${call} got no answer, so ${key} may not be ${state}. Checking…`,
    made: `The ${call} got no answer, but the store now shows that ${key} is ${state}.`,
    missing: `The ${call} got no answer, and the store now shows that ${key} is not ${state}.`,
  };
  return { tone: stage === "made" ? "warn" : "bad", message: messages[stage] };
}
