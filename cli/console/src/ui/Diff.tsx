import { structuredPatch } from "diff";
import { useCallback } from "react";

import { useLogin } from "../api";
import { type Loaded, useLoaded } from "../hooks";
import { withMarks } from "../value/marks";
import type { Value } from "../value/value";
import { Notice } from "./parts";

const CONTEXT_LINES = 4;
/** Past this, finding the shortest diff would freeze the page. */
const EDITED_LINES = 2000;

/** The lines that differ between two values as YAML. */
export function useDiff(before: Value, after: Value): Loaded<string[][]> {
  const { api } = useLogin();
  return useLoaded(
    useCallback(async () => {
      const yaml = async (value: Value) => (value === null ? "" : api.toYaml(withMarks(value)));
      const [old, next] = await Promise.all([yaml(before), yaml(after)]);
      const patch = structuredPatch("", "", old, next, "", "", { context: CONTEXT_LINES, maxEditLength: EDITED_LINES });
      const whole = (sign: string, text: string) =>
        text
          .trimEnd()
          .split("\n")
          .map((line) => sign + line);
      return patch?.hunks.map((hunk) => hunk.lines) ?? [[...whole("-", old), ...whole("+", next)]];
    }, [api, before, after]),
  );
}

export function Diff({ diff: { result, error } }: { diff: Loaded<string[][]> }) {
  if (error) return <Notice tone="bad">{error}</Notice>;
  if (!result) return <p className="hint">Comparing…</p>;
  if (result.length === 0) return <p className="hint">The values are the same, or differ only in what is hidden.</p>;
  return (
    <div className="diff" role="group" aria-label="Changes" tabIndex={0}>
      {result.map((lines, hunk) => (
        <pre key={hunk}>
          {lines.map((line, at) => {
            const Line = line.startsWith("+") ? "ins" : line.startsWith("-") ? "del" : "span";
            return <Line key={at}>{`${line.charAt(0)} ${line.slice(1)}`}</Line>;
          })}
        </pre>
      ))}
    </div>
  );
}
