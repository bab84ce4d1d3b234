import { EventSourceParserStream } from "eventsource-parser/stream";
import { createContext, useEffect, useState } from "react";

import type { Api, Revision, Summary } from "./api";
import { released } from "./pointer";

/** Four of the server's heartbeats. */
const SILENCE_MILLISECONDS = 20_000;
const RETRY_MILLISECONDS = 1500;

export interface Live {
  /** After a reconnection each is a new object, so that whatever failed to load is tried again. */
  entries?: Summary[];
  isBroken: boolean;
}

/** Has an event, named by an entry's id, whenever the states of that entry's instances may have changed. */
export const ReportsContext = createContext(new EventTarget());

/** The entries, kept current by the event stream. */
export function useLive(api: Api, reports: EventTarget): Live {
  const [live, setLive] = useState<Live>({ isBroken: false });
  useEffect(() => {
    let following = new AbortController();
    const run = async (signal: AbortSignal) => {
      const isOver = () => signal.aborted;
      const show = (entries: Summary[]) => {
        if (!isOver()) setLive({ entries, isBroken: false });
      };
      while (!isOver()) {
        await follow(api, signal, show, reports).catch(() => undefined);
        if (!isOver()) setLive(({ entries }) => ({ entries, isBroken: true }));
        await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
      }
    };
    // A browser allows six connections to a server, so tabs in the background give theirs up.
    const restart = () => {
      following.abort();
      following = new AbortController();
      if (!document.hidden) void run(following.signal);
    };
    restart();
    document.addEventListener("visibilitychange", restart);
    return () => {
      document.removeEventListener("visibilitychange", restart);
      following.abort();
    };
  }, [api, reports]);
  return live;
}

async function follow(
  api: Api,
  signal: AbortSignal,
  show: (entries: Summary[]) => void,
  reports: EventTarget,
): Promise<void> {
  const report = (ids: string[]) => ids.forEach((id) => reports.dispatchEvent(new Event(id)));
  const connection = new AbortController();
  const close = () => connection.abort();
  let watchdog = setTimeout(close, SILENCE_MILLISECONDS);
  const onComment = () => {
    clearTimeout(watchdog);
    watchdog = setTimeout(close, SILENCE_MILLISECONDS);
  };
  signal.addEventListener("abort", close);
  try {
    const { body } = await api.events(connection.signal);
    const events = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream({ onComment }));
    const reader = events?.getReader();
    let entries: Summary[] = [];
    for (let message; (message = (await reader?.read())?.value);) {
      onComment();
      if (message.event === "instances") {
        report((JSON.parse(message.data) as { ids: string[] }).ids);
        continue;
      }
      // A `sync` event has none of these.
      const {
        id,
        revision = 0,
        at = 0,
        by = "",
        rollout,
      } = JSON.parse(message.data) as Partial<Revision & { id: string }>;
      const known = entries.find((entry) => entry.id === id);
      if (known?.revision === revision && known.updated_at === at) {
        report([known.id]);
        continue;
      }
      // Any other number may be old news, or a store that was restored from a backup. Only the list can tell.
      if (known?.revision === revision - 1 && message.event === "updated") {
        entries = entries.with(entries.indexOf(known), { ...known, revision, updated_at: at, updated_by: by, rollout });
      } else {
        entries = await api.list();
      }
      await released();
      show(entries);
      report(id === undefined ? entries.map((entry) => entry.id) : [id]);
    }
  } finally {
    signal.removeEventListener("abort", close);
    clearTimeout(watchdog);
    close();
  }
}
