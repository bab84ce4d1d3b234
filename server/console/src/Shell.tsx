import { flushSync } from "preact/compat";
import { type Dispatch, type SetStateAction, useCallback, useLayoutEffect, useRef, useState } from "react";

import { useLogin } from "./api";
import { type ChangeDraft, type Drafts, hasChanges } from "./entry/draft";
import { EntryPage } from "./entry/EntryPage";
import { FlagsPage } from "./flags/FlagsPage";
import { KillReport } from "./flags/KillReport";
import { useKills } from "./flags/kills";
import { AbortFirstProvider } from "./fleet/AbortFirst";
import { isUnderWay } from "./fleet/model";
import { useWindowEvent } from "./hooks";
import { ReportsContext, useLive } from "./live";
import { Overview } from "./Overview";
import { search } from "./search";
import { Notice, useShortened } from "./ui/parts";

interface Props {
  hash: string;
  drafts: Drafts;
  setDrafts: Dispatch<SetStateAction<Drafts>>;
  onLogOut: () => void;
}

export function Shell({ hash, drafts, setDrafts, onLogOut }: Props) {
  const { api, session } = useLogin();
  const [reports] = useState(() => new EventTarget());
  const { entries, isBroken } = useLive(api, reports);
  const kills = useKills();
  const [, id = "", tab] = /^#\/entries\/([\w-]+)(?:\/(\w+))?$/.exec(hash) ?? [];
  const page = id ? `entries/${id}` : hash === "#/flags" ? "flags" : "";
  const [filter, setFilter] = useState("");
  const [isMenuOpen, setMenuOpen] = useState(false);
  const main = useRef<HTMLElement>(null);
  const searchBox = useRef<HTMLInputElement>(null);

  useLayoutEffect(() => {
    document.title = `${id || (page ? "Flags" : "Entries")} · dagstack-config`;
    setMenuOpen(false);
    main.current?.focus();
    scrollTo(0, 0);
  }, [page, id]);
  const leaveSearch = () => {
    setFilter("");
    setMenuOpen(false);
    main.current?.focus({ preventScroll: true });
  };
  useWindowEvent("keydown", (event) => {
    const target = event.target as Element;
    if (event.key === "Escape" && !target.closest("dialog") && (isMenuOpen || target.closest("aside"))) leaveSearch();
    if (event.key !== "/" || target.closest("input, textarea, select, dialog")) return;
    event.preventDefault();
    // On a narrow screen the box is in the menu, and cannot take the focus until that is drawn.
    flushSync(() => setMenuOpen(true));
    searchBox.current?.select();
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
    .flatMap(({ base, flag }) => (flag ? [] : [base]))
    .filter(({ id }) => !entries?.some((entry) => entry.id === id));
  const all = [...(entries ?? []), ...orphans];
  const found = search(all, filter);
  const [listed, more] = useShortened(found);
  const link = (to: string) => ({
    href: `#/${to}`,
    "aria-current": to === page && ("page" as const),
    onClick: () => setMenuOpen(false),
  });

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
          <a {...link("flags")}>
            Flags
            {[...drafts.values()].some((draft) => draft.flag?.isTouched) && (
              <span className="badge accent">unsaved</span>
            )}
          </a>
        </nav>
        <input
          ref={searchBox}
          type="search"
          aria-label="Find an entry"
          placeholder="Find an entry  ( / )"
          value={filter}
          onChange={(event) => setFilter(event.currentTarget.value)}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || !found[0]) return;
            location.hash = `/entries/${found[0].id}`;
            leaveSearch();
          }}
        />
        <nav aria-label="Entries" className="entries">
          {filter.trim() && (
            <p className="hint" role="status">
              {found.length === 0 ? "No entry matches." : `${found.length} of ${all.length} entries.`}{" "}
              <button className="link" onClick={() => setFilter("")}>
                Clear
              </button>
            </p>
          )}
          {listed.map((entry) => (
            <a key={entry.id} {...link(`entries/${entry.id}`)}>
              <span>{entry.name || entry.id}</span>
              {isUnderWay(entry.rollout) && <span className="badge warn">rollout</span>}
              {hasChanges(drafts.get(entry.id)) && <span className="badge accent">unsaved</span>}
            </a>
          ))}
          {more}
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
        <section className="alerts" aria-label="Alerts">
          <Notice tone="warn">
            {isBroken && "The server is out of reach, so this page may be out of date. Reconnecting…"}
          </Notice>
          {kills.attempts.map((attempt) => (
            <KillReport
              key={`${attempt.id} ${attempt.key}`}
              attempt={attempt}
              summary={entries?.find(({ id }) => id === attempt.id)}
              kills={kills}
            />
          ))}
        </section>
        <ReportsContext.Provider value={reports}>
          <AbortFirstProvider>
            {entries && page === "" && (
              <Overview entries={found} total={all.length} filter={filter.trim()} onClear={() => setFilter("")} />
            )}
            {entries && page === "flags" && (
              <FlagsPage entries={entries} kills={kills} drafts={drafts} setDrafts={setDrafts} />
            )}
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
          </AbortFirstProvider>
        </ReportsContext.Provider>
      </main>
    </div>
  );
}
