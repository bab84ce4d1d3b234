import { useCallback, useRef, useState } from "react";

import { type Entry, type Summary, useLogin } from "../api";
import { AcceptanceBadge, Refusals } from "../fleet/Acceptance";
import { FleetProvider } from "../fleet/FleetProvider";
import { Instances } from "../fleet/Instances";
import { isUnderWay } from "../fleet/model";
import { RolloutPanel } from "../fleet/RolloutPanel";
import { useLoaded } from "../hooks";
import { released } from "../pointer";
import { Notice, Time } from "../ui/parts";
import type { ChangeDraft, Draft } from "./draft";
import { Editor } from "./Editor";
import { History } from "./History";

const TABS = { form: "Form", yaml: "YAML", history: "History", instances: "Instances" };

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
  const tab = asked === "yaml" || asked === "history" || asked === "instances" ? asked : "form";
  // The answer to the latest request counts, not the highest revision, which falls when a backup is restored.
  const requests = useRef(0);
  const [fetched, setFetched] = useState<{ entry?: Entry; request: number }>({ request: 0 });
  const refresh = useCallback(async () => {
    const [request, entry] = [++requests.current, await api.entry(id).finally(released)];
    setFetched((known) => (known.request > request ? known : { entry, request }));
    return entry;
  }, [api, id]);
  const loaded = useLoaded(useCallback(async () => summary && refresh(), [summary, refresh]));
  const entry = fetched.entry ?? draft?.base;

  if (!entry || (!summary && !draft)) {
    return <Notice tone="bad">{summary ? loaded.error : `There is no entry '${id}' that this token can see.`}</Notice>;
  }
  const canWrite = !session.read_only && entry.schema !== null;
  return (
    <FleetProvider entry={entry}>
      <header>
        <h1>
          {entry.name || id} <code className="hint">{id}</code>
        </h1>
        {entry.description && <p>{entry.description}</p>}
        <p className="hint">
          Revision {entry.revision} · <Time at={entry.updated_at} /> by {entry.updated_by}{" "}
          <AcceptanceBadge entry={entry} />
        </p>
      </header>
      <Refusals entry={entry} />
      <RolloutPanel entry={entry} refresh={() => refresh().catch(() => undefined)} />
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
      <Notice tone="plain">
        {isUnderWay(entry.rollout) &&
          (tab === "form" || tab === "yaml") &&
          "This is the old value. It stays the entry’s own until the rollout is complete."}
      </Notice>
      {tab === "instances" ? (
        <Instances />
      ) : tab === "history" ? (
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
    </FleetProvider>
  );
}
