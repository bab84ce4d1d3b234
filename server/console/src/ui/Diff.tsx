import { structuredPatch } from "diff";
import { useCallback } from "react";

import { type Yaml, useLogin } from "../api";
import { type Loaded, useLoaded } from "../hooks";
import { withMarks } from "../value/marks";
import { pathAt } from "../value/outline";
import { type Path, type Value, formatPath } from "../value/value";
import { Notice } from "./parts";

const CONTEXT_LINES = 4;
/** Past this, finding the shortest diff would freeze the page. */
const EDITED_LINES = 2000;
const NOTHING: Yaml = { text: "", outline: [] };

interface Line {
  /** `+`, `-` or a space. */
  sign: string;
  text: string;
  /** Set on the first line of each change. */
  path?: Path;
}

/** The lines that differ, as YAML, between the two values that `load` gives. */
export function useDiff(load: () => Promise<[before: Value, after: Value]>): Loaded<Line[][]> {
  const { api } = useLogin();
  return useLoaded(
    useCallback(async () => {
      const [before, after] = await load();
      const yaml = async (value: Value) => (value === null ? NOTHING : api.toYaml(withMarks(value, before ?? after)));
      const [old, next] = await Promise.all([yaml(before), yaml(after)]);
      return hunksOf(old.text, next.text).map((hunk) => withPaths(hunk, old, next));
    }, [api, load]),
  );
}

interface Hunk {
  oldStart: number;
  newStart: number;
  lines: string[];
}

function hunksOf(old: string, next: string): Hunk[] {
  const patch = structuredPatch("", "", old, next, "", "", { context: CONTEXT_LINES, maxEditLength: EDITED_LINES });
  const whole = (sign: string, text: string) =>
    text
      .trimEnd()
      .split("\n")
      .map((line) => sign + line);
  return patch?.hunks ?? [{ oldStart: 1, newStart: 1, lines: [...whole("-", old), ...whole("+", next)] }];
}

/** A change is a run of lines within one map or list. Its path is what all those lines have in common. */
function withPaths({ oldStart, newStart, lines }: Hunk, old: Yaml, next: Yaml): Line[] {
  let [oldLine, newLine] = [oldStart - 1, newStart - 1];
  let change: { first: Line; holder: Path; sign: string } | undefined;
  return lines.map((text) => {
    const line: Line = { sign: text.charAt(0), text: text.slice(1) };
    if (line.sign !== "+") oldLine++;
    if (line.sign !== "-") newLine++;
    if (line.sign === " ") {
      change = undefined;
      return line;
    }
    const path = line.sign === "-" ? pathAt(old.outline, oldLine) : pathAt(next.outline, newLine);
    const isInside = change && common(path, change.holder).length === change.holder.length;
    // Where the added lines begin, the lines above do not show what holds them.
    if (change && isInside && (line.sign === change.sign || path.length === change.holder.length + 1)) {
      [change.first.path, change.sign] = [common(change.first.path ?? [], path), line.sign];
    } else {
      [line.path, change] = [path, { first: line, holder: path.slice(0, -1), sign: line.sign }];
    }
    return line;
  });
}

function common(a: Path, b: Path): Path {
  const end = a.findIndex((step, at) => step !== b[at]);
  return end < 0 ? a : a.slice(0, end);
}

export function Diff({ diff: { result, error } }: { diff: Loaded<Line[][]> }) {
  if (error) return <Notice tone="bad">{error}</Notice>;
  if (!result) return <p className="hint">Comparing…</p>;
  if (result.length === 0) return <p className="hint">The values are the same.</p>;
  return (
    <div className="diff" role="group" aria-label="Changes" tabIndex={0}>
      {result.map((lines, hunk) => (
        <pre key={hunk}>
          {lines.flatMap(({ sign, text, path = [] }, at) => {
            const Tag = sign === "+" ? "ins" : sign === "-" ? "del" : "span";
            return [
              path.length > 0 && <b key={`path ${at}`}>{formatPath(path)}</b>,
              <Tag key={at}>{`${sign} ${text}`}</Tag>,
            ];
          })}
        </pre>
      ))}
    </div>
  );
}
