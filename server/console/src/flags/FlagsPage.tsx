import { useCallback, useState } from "react";

import { type Entry, type Flags, type Summary, holdsFlags, isConflict, useLogin } from "../api";
import { useRetried } from "../hooks";
import { Notice, useShortened } from "../ui/parts";
import { isFields, isSame, valueAt, withKey } from "../value/value";
import { FlagCard, type Listed } from "./FlagCard";
import type { Kills } from "./kills";
import { Overtaken, type Write } from "./write";

const WRITE_ATTEMPTS = 5;

export function FlagsPage({ entries, kills }: { entries: Summary[]; kills: Kills }) {
  const [filter, setFilter] = useState("");
  const [customer, setCustomer] = useState("");
  const holders = entries.filter(holdsFlags);
  return (
    <>
      <header>
        <h1>Flags</h1>
        <p className="hint">A change here is saved at once, and is in its entry’s history.</p>
      </header>
      {holders.length === 0 ? (
        <p className="card empty">
          No entry holds flags. One does if its id is <code>flags</code>, or its metadata has <code>kind: flags</code>.
        </p>
      ) : (
        <div className="toolbar">
          <label>
            Find a flag
            <input type="search" value={filter} onChange={(event) => setFilter(event.currentTarget.value)} />
          </label>
          <label>
            Evaluate for this customer
            <input
              placeholder="Customer id"
              spellcheck={false}
              value={customer}
              onChange={(event) => setCustomer(event.currentTarget.value)}
            />
          </label>
        </div>
      )}
      {holders.map((summary) => (
        <Section
          key={summary.id}
          summary={summary}
          kills={kills}
          filter={filter.trim().toLowerCase()}
          customer={customer.trim()}
        />
      ))}
    </>
  );
}

interface SectionProps {
  summary: Summary;
  kills: Kills;
  filter: string;
  customer: string;
}

function Section({ summary, kills, filter, customer }: SectionProps) {
  const { api, session } = useLogin();
  const { id } = summary;
  const load = useCallback(async () => {
    const [entry, flags] = await Promise.all([api.entry(summary.id), api.flags(summary.id)]);
    return { entry, flags: inOrder(entry, flags) };
  }, [api, summary]);
  const { result, error, reload } = useRetried(load);
  const found = result?.flags.filter(({ key, flag }) =>
    `${key} ${flag?.description ?? ""}`.toLowerCase().includes(filter),
  );
  const [listed, more] = useShortened(found ?? []);

  // One field, on the newest revision: a kill must not fail because someone changed another flag.
  const write = async (key: string, ...[field, value, seen]: Parameters<Write>) => {
    for (let attempt = 1; ; attempt++) {
      const entry = await api.entry(id);
      const flag = valueAt(entry.value, [key]);
      if (flag === undefined) throw new Error("This flag has been removed.");
      const stored = valueAt(flag, [field]);
      if (seen && !isSame(stored, seen.value) && !isSame(stored, value)) throw new Overtaken(stored);
      try {
        await api.set(entry, withKey(entry.value, key, withKey(flag, field, value)));
        return;
      } catch (error) {
        if (!isConflict(error) || attempt === WRITE_ATTEMPTS) throw error;
      }
    }
  };
  return (
    <section className="flags" aria-label={summary.name || id}>
      <h2>
        {summary.name || id}
        <a href={`#/entries/${id}`}>Open entry</a>
        <a href={`#/entries/${id}/history`}>History</a>
      </h2>
      <Notice tone="bad">{error}</Notice>
      {found?.length === 0 && (
        <p className="card empty">{filter ? "No flag matches." : "This entry has no flags yet."}</p>
      )}
      {result &&
        listed.map((flag) => (
          <FlagCard
            key={flag.key}
            entry={result.entry}
            listed={flag}
            kills={kills}
            customer={customer}
            write={session.read_only ? undefined : (...change) => write(flag.key, ...change).finally(reload)}
          />
        ))}
      {more}
    </section>
  );
}

function inOrder({ value }: Entry, { flags, unreadable }: Flags): Listed[] {
  const places = new Map([...(isFields(value) ? value.keys() : [])].map((key, at) => [key, at]));
  const listed: Listed[] = [
    ...flags.map((flag) => ({ key: flag.key, flag })),
    ...unreadable.map(({ key, message }) => ({ key, fault: message })),
  ];
  return listed.sort((a, b) => (places.get(a.key) ?? 0) - (places.get(b.key) ?? 0));
}
