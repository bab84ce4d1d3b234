import { useCallback, useState } from "react";

import { type Entry, type Summary, useLogin } from "../api";
import { useLoaded } from "../hooks";
import { Notice, Time } from "../ui/parts";
import type { ChangeDraft, Draft } from "./draft";
import { Editor } from "./Editor";
import { History } from "./History";

const TABS = { form: "Form", yaml: "YAML", history: "History" };

interface Props {
  id: string;
  /** `undefined` if there is no such entry. */
  summary?: Summary;
  tab?: string;
  draft?: Draft;
  changeDraft: ChangeDraft;
}

export function EntryPage({ id, summary, tab: asked, draft, changeDraft }: Props) {
  const { api, session } = useLogin();
  const tab = asked === "yaml" || asked === "history" ? asked : "form";
  const loaded = useLoaded(useCallback(async () => summary && api.entry(summary.id), [api, summary]));
  // What this page wrote or was refused over, which it need not wait for an event to show.
  const [fetched, setFetched] = useState<Entry>();
  const refresh = async () => setFetched(await api.entry(id));
  const known = [loaded.result, fetched, draft?.base].filter((entry) => entry !== undefined);
  const entry = known.sort((a, b) => b.revision - a.revision)[0];

  if (!entry || (!summary && !draft)) {
    return <Notice tone="bad">{summary ? loaded.error : `There is no entry '${id}' that this token can see.`}</Notice>;
  }
  const canWrite = !session.read_only && entry.schema !== null;
  return (
    <>
      <header>
        <h1>
          {entry.name || id} <code className="hint">{id}</code>
        </h1>
        {entry.description && <p>{entry.description}</p>}
        <p className="hint">
          Revision {entry.revision} · <Time at={entry.updated_at} /> by {entry.updated_by}
        </p>
      </header>
      <nav className="tabs" aria-label="Views">
        {Object.entries(TABS).map(([name, label]) => (
          <a key={name} href={`#/entries/${id}/${name}`} aria-current={name === tab && "page"}>
            {label}
          </a>
        ))}
      </nav>
      <Notice tone="bad">
        {summary ? loaded.error : "This entry has been deleted. Your changes are still here to copy."}
      </Notice>
      <Notice tone="plain">
        {session.read_only
          ? "This token can read, but not change."
          : !canWrite && "This entry has no schema, so it cannot be changed here until its component registers."}
      </Notice>
      {tab === "history" ? (
        <History entry={entry} canWrite={canWrite} refresh={refresh} />
      ) : (
        <Editor
          entry={entry}
          view={tab}
          canWrite={canWrite}
          draft={draft}
          changeDraft={changeDraft}
          refresh={refresh}
        />
      )}
    </>
  );
}
