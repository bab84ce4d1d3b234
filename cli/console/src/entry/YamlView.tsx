import { useCallback, useEffect } from "react";

import { type Api, type Entry, messageOf, useLogin } from "../api";
import { useLoaded } from "../hooks";
import { Notice } from "../ui/parts";
import { withMarks, withoutMarks } from "../value/marks";
import { type Value, secretsIn } from "../value/value";
import type { ChangeDraft, Draft, Typed } from "./draft";

const PARSE_DELAY_MILLISECONDS = 250;

interface Props {
  base: Entry;
  value: Value;
  typed?: Typed;
  canWrite: boolean;
  changeDraft: ChangeDraft;
}

export function YamlView({ base, value, typed, canWrite, changeDraft }: Props) {
  const { api } = useLogin();
  const isTyped = typed !== undefined;
  // The text keeps the revision that it shows, or typing as an update arrives would undo that update unseen.
  const format = useCallback(
    async () => (isTyped ? undefined : { base, origin: value, text: await api.toYaml(withMarks(value)) }),
    [api, base, value, isTyped],
  );
  const { result, error } = useLoaded(format);
  const shown = typed ? { ...typed, base } : result;
  if (!shown) return <Notice tone="bad">{error}</Notice>;

  const type = (text: string) => {
    const { base, origin } = shown;
    changeDraft((draft) => ({ base, value: draft?.value ?? origin, yaml: { text, origin, isParsed: false } }));
  };
  return (
    <>
      <Notice tone="bad">{error}</Notice>
      <textarea
        className="yaml card"
        aria-label="Value as YAML"
        aria-invalid={typed?.error !== undefined}
        spellcheck={false}
        autoCapitalize="off"
        wrap="off"
        rows={Math.max(12, shown.text.split("\n").length + 1)}
        readOnly={!canWrite}
        value={shown.text}
        onChange={(event) => type(event.currentTarget.value)}
      />
      <p className="hint">
        Only the value is saved: comments typed here are not.
        {secretsIn(shown.origin).length > 0 && " A [MASKED at …] mark keeps its secret, wherever you move it."}
      </p>
    </>
  );
}

/** The draft with the value that its YAML gives, or with the reason that it gives none. */
export async function parsed(api: Api, draft: Draft): Promise<Draft> {
  const { base, yaml } = draft;
  if (!yaml || yaml.isParsed) return draft;
  try {
    const value = withoutMarks(await api.fromYaml(yaml.text), yaml.origin);
    return { base, value, yaml: { ...yaml, isParsed: true, error: undefined } };
  } catch (error) {
    return { ...draft, yaml: { ...yaml, error: messageOf(error) } };
  }
}

/** Parses a draft's YAML at each pause in the typing. */
export function useYamlParsing(draft: Draft | undefined, changeDraft: ChangeDraft): void {
  const { api } = useLogin();
  useEffect(() => {
    if (!draft?.yaml || draft.yaml.isParsed || draft.yaml.error) return;
    const parse = () => void parsed(api, draft).then((next) => changeDraft((now) => (now === draft ? next : now)));
    const timer = setTimeout(parse, PARSE_DELAY_MILLISECONDS);
    return () => clearTimeout(timer);
  }, [api, draft, changeDraft]);
}
