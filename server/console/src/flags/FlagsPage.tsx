import { type Dispatch, type SetStateAction, useCallback, useMemo, useRef, useState } from "react";

import { type Entry, type Flags, type Summary, holdsFlags, isConflict, messageOf, useLogin } from "../api";
import type { Draft, Drafts } from "../entry/draft";
import { afterAborting, useAbortFirst } from "../fleet/AbortFirst";
import { AcceptanceBadge, Refusals } from "../fleet/Acceptance";
import { FleetProvider } from "../fleet/FleetProvider";
import { isUnderWay } from "../fleet/model";
import { RolloutPanel } from "../fleet/RolloutPanel";
import { afterRender, useRetried } from "../hooks";
import { Notice, useShortened } from "../ui/parts";
import { isFields, isSame, valueAt, withKey } from "../value/value";
import { Box } from "./fields";
import { FlagCard, type Listed } from "./FlagCard";
import { FlagEditor } from "./FlagEditor";
import { formOf } from "./form";
import type { Kills } from "./kills";
import { markedFlag } from "./save";
import { type Customer, attributesOf } from "./Verdict";
import { Overtaken, WRITE_ATTEMPTS, type Write } from "./write";

const NEW_FLAG = "New flag";

interface Shared {
  kills: Kills;
  drafts: Drafts;
  setDrafts: Dispatch<SetStateAction<Drafts>>;
}

export function FlagsPage({ entries, ...shared }: Shared & { entries: Summary[] }) {
  const [filter, setFilter] = useState("");
  const [id, setId] = useState("");
  const [attributes, setAttributes] = useState("");
  const { customer, fault } = useMemo(() => {
    try {
      const isGiven = id.trim() !== "" || attributes.trim() !== "";
      return { customer: isGiven ? { id: id.trim(), attributes: attributesOf(attributes) } : undefined };
    } catch (error) {
      return { fault: messageOf(error) };
    }
  }, [id, attributes]);
  const holders = entries.filter(holdsFlags);
  return (
    <>
      <header>
        <h1>Flags</h1>
        <p className="hint">A kill is saved at once. Every change is in its entry’s history.</p>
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
              value={id}
              onChange={(event) => setId(event.currentTarget.value)}
            />
          </label>
          <Box
            label="With these attributes"
            hasLines
            placeholder="plan = pro"
            text={attributes}
            onText={setAttributes}
          />
        </div>
      )}
      {fault && <p className="hint">{fault}</p>}
      {holders.map((summary) => (
        <Section
          key={summary.id}
          summary={summary}
          filter={filter.trim().toLowerCase()}
          customer={customer}
          {...shared}
        />
      ))}
    </>
  );
}

interface SectionProps extends Shared {
  summary: Summary;
  filter: string;
  customer?: Customer;
}

function Section({ summary, kills, drafts, setDrafts, filter, customer }: SectionProps) {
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
      // A rollout would refuse even a write that changes nothing.
      if (isUnderWay(entry.rollout) && isSame(stored, value)) return;
      try {
        await api.set(entry, withKey(entry.value, key, withKey(flag, field, value)));
        return;
      } catch (error) {
        if (!isConflict(error) || attempt === WRITE_ATTEMPTS) throw error;
      }
    }
  };

  // A kill passes a rollout, and a revival has asked before it began.
  const abortFirst = useAbortFirst();
  const writeOrAsk = (key: string, ...change: Parameters<Write>) =>
    change[0] === "killed" ? write(key, ...change) : afterAborting(abortFirst, () => write(key, ...change));

  const section = useRef<HTMLElement>(null);
  const nameOf = (key?: string) => (key === undefined ? `${id}/` : `${id}/flag ${key}`);
  /** Moves the focus into an editor that opens, or back to the button of one that closes. */
  const moveFocus = (key?: string) => {
    afterRender(() => {
      if (!document.activeElement?.matches("body, h2 button, .edit")) return;
      const cards = [...(section.current?.querySelectorAll("article") ?? [])];
      const card = cards.find((card) => card.getAttribute("aria-label") === (key ?? NEW_FLAG));
      (
        card?.querySelector<HTMLElement>("textarea, .edit:enabled") ?? section.current?.querySelector("button")
      )?.focus();
    });
  };
  const open = (entry: Entry, key?: string) => {
    const flag = { key, form: formOf(key ?? "", markedFlag(entry, key)), isTouched: false };
    setDrafts((all) =>
      new Map(all).set(nameOf(key), all.get(nameOf(key)) ?? { base: entry, value: entry.value, flag }),
    );
    moveFocus(key);
  };
  const editorOf = (entry: Entry, key?: string) => {
    const draft = drafts.get(nameOf(key));
    if (!draft?.flag || session.read_only) return undefined;
    return (
      <FlagEditor
        entry={entry}
        base={draft.base}
        flag={draft.flag}
        onForm={(form) =>
          setDrafts((all) => new Map(all).set(nameOf(key), { ...draft, flag: { key, form, isTouched: true } }))
        }
        onClose={(saved) => {
          // What was typed after a slow save began is not saved yet.
          const isDone = (name: string, { flag }: Draft) => name === nameOf(key) && (!saved || flag?.form === saved);
          setDrafts((all) => new Map([...all].filter(([name, draft]) => !isDone(name, draft))));
          moveFocus(key);
          reload();
        }}
      />
    );
  };
  // An edit stays within reach when its flag is new, is filtered out or has been removed.
  const apart = [...drafts.values()].flatMap(({ base, flag }) =>
    flag && base.id === id && !session.read_only && !listed.some(({ key }) => key === flag.key) ? [flag.key] : [],
  );
  return (
    <FleetProvider entry={summary}>
      <section ref={section} className="flags" aria-label={summary.name || id}>
        <h2>
          <span>
            {summary.name || id} <AcceptanceBadge entry={summary} />
          </span>
          <a href={`#/entries/${id}`}>Open entry</a>
          <a href={`#/entries/${id}/history`}>History</a>
          {result && !session.read_only && <button onClick={() => open(result.entry)}>{NEW_FLAG}</button>}
        </h2>
        <Notice tone="bad">{error}</Notice>
        <Refusals entry={summary} />
        <RolloutPanel entry={summary} refresh={reload} />
        <Notice tone="plain">
          {isUnderWay(summary.rollout) && "The cards show the old value. A kill reaches both values at once."}
        </Notice>
        {result &&
          apart.map((key) => (
            <article key={nameOf(key)} className="card flag" aria-label={key ?? NEW_FLAG}>
              <h3>{key === undefined ? NEW_FLAG : <code>{key}</code>}</h3>
              {editorOf(result.entry, key)}
            </article>
          ))}
        {found?.length === 0 && apart.length === 0 && (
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
              editor={editorOf(result.entry, flag.key)}
              onEdit={() => open(result.entry, flag.key)}
              write={session.read_only ? undefined : (...change) => writeOrAsk(flag.key, ...change).finally(reload)}
            />
          ))}
        {more}
      </section>
    </FleetProvider>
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
