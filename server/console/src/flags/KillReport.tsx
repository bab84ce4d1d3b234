import { useCallback, useEffect } from "react";

import { type Summary, useLogin } from "../api";
import { useRetried } from "../hooks";
import { Notice } from "../ui/parts";
import { valueAt } from "../value/value";
import { type Attempt, type Kills, isPending, reportOf } from "./kills";

interface Props {
  attempt: Attempt;
  /** Its entry, as the event stream last told of it. */
  summary?: Summary;
  kills: Kills;
}

/** Stands on every page, and follows the store until the flag is as it was asked to be. */
export function KillReport({ attempt, summary, kills: { observe, dismiss } }: Props) {
  const { api } = useLogin();
  const { result } = useRetried(
    useCallback(async () => {
      if (isPending(attempt) || attempt.stage === "made") return undefined;
      const isKilled = summary && valueAt((await api.entry(summary.id)).value, [attempt.key, "killed"]) === true;
      return { attempt, isMade: isKilled === attempt.killed };
    }, [api, attempt, summary]),
  );
  useEffect(() => {
    if (result) observe(result.attempt, result.isMade);
  }, [result, observe]);

  const { tone, message } = reportOf(attempt);
  if (!message) return null;
  return (
    <Notice tone={tone}>
      {message}{" "}
      {!isPending(attempt) && (
        <button className="link" onClick={() => dismiss(attempt)}>
          Dismiss
        </button>
      )}
    </Notice>
  );
}
