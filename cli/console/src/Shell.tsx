import { type Dispatch, type SetStateAction, useCallback, useEffect, useRef, useState } from "react";

import { type Summary, useLogin } from "./api";
import { type ChangeDraft, type Drafts, hasChanges } from "./entry/draft";
import { EntryPage } from "./entry/EntryPage";
import { FlagsPage } from "./flags/FlagsPage";
import { useWindowEvent } from "./hooks";
import { useLive } from "./live";
import { Notice, Time, useShortened } from "./ui/parts";

interface Props {
  hash: string;
  drafts: Drafts;
  setDrafts: Dispatch<SetStateAction<Drafts>>;
  onLogOut: () => void;
}

export function Shell({ hash, drafts, setDrafts, onLogOut }: Props) {
  const { api, session } = useLogin();
  const { entries, isBroken } = useLive(api);
  const [, id = "", tab] = /^#\/entries\/([\w-]+)(?:\/(\w+))?$/.exec(hash) ?? [];
  const page = id ? `entries/${id}` : hash === "#/flags" ? "flags" : "";
  const [filter, setFilter] = useState("");
  const [isMenuOpen, setMenuOpen] = useState(false);
  const main = useRef<HTMLElement>(null);
  const search = useRef<HTMLInputElement>(null);

  useEffect(() => {
    document.title = `${id || (page ? "Flags" : "Entries")} · dagstack-config`;
    setMenuOpen(false);
    main.current?.focus();
    scrollTo(0, 0);
  }, [page, id]);
  useWindowEvent("keydown", (event) => {
    if (event.key !== "/" || (event.target as Element).closest("input, textarea, select, dialog")) return;
    event.preventDefault();
    search.current?.select();
  });
  const changeDraft = useCallback<ChangeDraft>(
    (change) =>
      setDrafts((drafts) => {
        const [next, draft] = [new Map(drafts), change(drafts.get(id))];
        if (draft) next.set(id, draft);
        else next.delete(id);
        return next;
      }),
    [id, setDrafts],
  );

  // An entry that was deleted while it was edited stays within reach.
  const orphans = [...drafts.values()]
    .map(({ base }) => base)
    .filter(({ id }) => !entries?.some((entry) => entry.id === id));
  const matches = (entry: Summary) => `${entry.id} ${entry.name}`.toLowerCase().includes(filter.trim().toLowerCase());
  const found = [...(entries ?? []), ...orphans].filter(matches);
  const [listed, more] = useShortened(found);
  const link = (to: string) => ({ href: `#/${to}`, "aria-current": to === page && ("page" as const) });

  return (
    <div className="shell">
      <aside className={isMenuOpen ? "open" : ""}>
        <div className="top">
          <a className="brand" href="#/">
            <img src="icon.svg" alt="" /> dagstack-config
          </a>
          <button className="menu" aria-expanded={isMenuOpen} onClick={() => setMenuOpen(!isMenuOpen)}>
            Menu
          </button>
        </div>
        <nav aria-label="Pages">
          <a {...link("")}>Entries</a>
          <a {...link("flags")}>Flags</a>
        </nav>
        <input
          ref={search}
          type="search"
          aria-label="Find an entry"
          placeholder="Find an entry  ( / )"
          value={filter}
          onChange={(event) => setFilter(event.currentTarget.value)}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || !found[0]) return;
            location.hash = `/entries/${found[0].id}`;
            setFilter("");
          }}
        />
        <nav aria-label="Entries" className="entries">
          {listed.map((entry) => (
            <a key={entry.id} {...link(`entries/${entry.id}`)}>
              <span>{entry.name || entry.id}</span>
              {hasChanges(drafts.get(entry.id)) && <span className="badge accent">unsaved</span>}
            </a>
          ))}
          {more}
          {filter && found.length === 0 && <p className="hint">No entry matches.</p>}
        </nav>
        <footer>
          <p>
            <strong>{session.name}</strong>
            {session.read_only && <span className="badge">read-only</span>}
            <button className="quiet" onClick={onLogOut}>
              Log out
            </button>
          </p>
          <p className="hint">
            Version {session.version} · <a href="licenses.txt">Licences</a>
          </p>
        </footer>
      </aside>
      <main ref={main} tabIndex={-1}>
        <Notice tone="warn">
          {isBroken && "The server is out of reach, so this page may be out of date. Reconnecting…"}
        </Notice>
        {entries && page === "" && <Overview entries={found} isEmpty={entries.length === 0} />}
        {entries && page === "flags" && <FlagsPage entries={entries} />}
        {entries && id && (
          <EntryPage
            key={id}
            id={id}
            summary={entries.find((entry) => entry.id === id)}
            tab={tab}
            draft={drafts.get(id)}
            changeDraft={changeDraft}
          />
        )}
      </main>
    </div>
  );
}

function Overview({ entries, isEmpty }: { entries: Summary[]; isEmpty: boolean }) {
  const { session } = useLogin();
  const [listed, more] = useShortened(entries);
  return (
    <>
      <header>
        <h1>Entries</h1>
        <p className="hint">
          In <code>{session.location}</code>
          {session.ids && `. This token is limited to ${session.ids.join(", ")}.`}
        </p>
      </header>
      {isEmpty && (
        <p className="card empty">
          There are no entries yet. A component adds its own when it calls <code>register</code>.
        </p>
      )}
      <ul className="card rows">
        {listed.map((entry) => (
          <li key={entry.id}>
            <a href={`#/entries/${entry.id}`}>
              <span>
                <strong>{entry.name || entry.id}</strong> <code className="hint">{entry.id}</code>
                <span className="hint line">{entry.description}</span>
              </span>
              <span className="hint">
                <Time at={entry.updated_at} /> by {entry.updated_by}
              </span>
            </a>
          </li>
        ))}
      </ul>
      {more}
    </>
  );
}
