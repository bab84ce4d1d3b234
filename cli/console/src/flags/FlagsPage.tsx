import { useCallback, useState } from "react";

import { type Summary, isConflict, useLogin } from "../api";
import { useLoaded } from "../hooks";
import { Notice, useShortened } from "../ui/parts";
import { type Value, valueAt, withKey } from "../value/value";
import { FlagCard } from "./FlagCard";

const WRITE_ATTEMPTS = 5;

export function FlagsPage({ entries }: { entries: Summary[] }) {
  const [filter, setFilter] = useState("");
  const [customer, setCustomer] = useState("");
  const holders = entries.filter(({ id, metadata }) => id === "flags" || metadata?.kind === "flags");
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
        <Section key={summary.id} summary={summary} filter={filter.trim().toLowerCase()} customer={customer} />
      ))}
    </>
  );
}

function Section({ summary, filter, customer }: { summary: Summary; filter: string; customer: string }) {
  const { api, session } = useLogin();
  const { id } = summary;
  const [written, setWritten] = useState(0);
  const load = useCallback(async () => {
    const [entry, flags] = await Promise.all([api.entry(summary.id), api.flags(summary.id)]);
    return { entry, flags, written };
  }, [api, summary, written]);
  const { result, error } = useLoaded(load);
  const found = result?.flags.filter(({ key, description }) => `${key} ${description}`.toLowerCase().includes(filter));
  const [listed, more] = useShortened(found ?? []);

  // One field, on the newest revision: a kill must not fail because someone changed another flag.
  const write = async (key: string, field: string, value: Value) => {
    for (let attempt = 1; ; attempt++) {
      const entry = await api.entry(id);
      const flag = valueAt(entry.value, [key]);
      if (flag === undefined) throw new Error("This flag has been removed.");
      try {
        setWritten(await api.set(entry, withKey(entry.value, key, withKey(flag, field, value))));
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
            flag={flag}
            customer={customer}
            write={session.read_only ? undefined : (field, value) => write(flag.key, field, value)}
          />
        ))}
      {more}
    </section>
  );
}
