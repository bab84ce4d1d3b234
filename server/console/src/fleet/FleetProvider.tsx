import { type ReactNode, createContext, useContext, useEffect, useState } from "react";

import { type Summary, messageOf, useLogin } from "../api";
import { ReportsContext } from "../live";
import { released } from "../pointer";
import { type Fleet, type Progress, isUnderWay } from "./model";

/** The least time between two reads, as the list of a large fleet is long. */
const REST_MILLISECONDS = 400;
/** No event tells of a bake's progress, or that a read which failed would now succeed. */
const POLL_MILLISECONDS = 1000;

interface Followed {
  fleet?: Fleet;
  /** Only while a rollout is under way. */
  progress?: Progress;
  error?: string;
}

const FleetContext = createContext<Followed>({});

export function useFleet(): Followed {
  return useContext(FleetContext);
}

/** Follows an entry's instances. A report draws only the components that use them again, and never a form. */
export function FleetProvider({ entry, children }: { entry: Summary; children: ReactNode }) {
  const { api } = useLogin();
  const reports = useContext(ReportsContext);
  const [followed, setFollowed] = useState<Followed>({});
  const { id } = entry;
  const isRolling = isUnderWay(entry.rollout);

  // One read at a time, and each is shown. To drop a read for a newer one would starve the page of a busy fleet.
  useEffect(() => {
    let [isWanted, isReading, isStale] = [true, false, false];
    let poll: ReturnType<typeof setTimeout> | undefined;
    const read = async (): Promise<Followed> => {
      const [fleet, progress] = await Promise.all([api.fleet(id), isRolling ? api.progress(id) : undefined]);
      return { fleet, progress };
    };
    const run = async () => {
      clearTimeout(poll);
      [isReading, isStale] = [true, false];
      const next = await read().catch((error: unknown): Followed => ({ error: messageOf(error) }));
      await released();
      if (!isWanted) return;
      setFollowed((last) => (next.error === undefined ? next : { ...last, ...next }));
      if (isRolling || next.error !== undefined) poll = setTimeout(refresh, POLL_MILLISECONDS);
      setTimeout(() => {
        isReading = false;
        if (isStale) refresh();
      }, REST_MILLISECONDS);
    };
    const refresh = () => {
      isStale = true;
      if (isWanted && !isReading && !document.hidden) void run();
    };
    reports.addEventListener(id, refresh);
    refresh();
    return () => {
      isWanted = false;
      clearTimeout(poll);
      reports.removeEventListener(id, refresh);
    };
  }, [api, reports, id, isRolling]);
  return <FleetContext.Provider value={followed}>{children}</FleetContext.Provider>;
}
