import { type Summary, useLogin } from "./api";
import { isUnderWay } from "./fleet/model";
import { Notice, Time, useShortened } from "./ui/parts";

interface Props {
  /** Those that match the filter. */
  entries: Summary[];
  total: number;
  filter: string;
  onClear: () => void;
}

export function Overview({ entries, total, filter, onClear }: Props) {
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
      {filter && (
        <Notice tone="plain">
          {entries.length === 0
            ? `No entry matches “${filter}”.`
            : `Showing ${entries.length} of ${total} entries, filtered by “${filter}”.`}{" "}
          <button className="link" onClick={onClear}>
            Show all
          </button>
        </Notice>
      )}
      {total === 0 && (
        <p className="card empty">
          There are no entries yet. A component adds its own when it calls <code>register</code>.
        </p>
      )}
      <ul className="card rows">
        {listed.map((entry) => (
          <li key={entry.id}>
            <a href={`#/entries/${entry.id}`}>
              <span>
                <strong>{entry.name || entry.id}</strong> <code className="hint">{entry.id}</code>{" "}
                {isUnderWay(entry.rollout) && <span className="badge warn">rollout</span>}
                {entry.rollout?.state === "rolled_back" && <span className="badge bad">rolled back</span>}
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
