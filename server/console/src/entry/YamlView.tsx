import { useCallback, useEffect, useLayoutEffect, useRef } from "react";

import { type Api, type Entry, Refusal, messageOf, useLogin } from "../api";
import { afterRender, useLoaded } from "../hooks";
import { Notice } from "../ui/parts";
import { BrokenMark, withMarks, withoutMarks } from "../value/marks";
import { type Part, lineOf } from "../value/outline";
import { type Value, formatPath, secretsIn } from "../value/value";
import type { ChangeDraft, Draft, Sought, Typed } from "./draft";

const PARSE_DELAY_MILLISECONDS = 250;

interface Props {
  base: Entry;
  value: Value;
  typed?: Typed;
  sought?: Sought;
  canWrite: boolean;
  changeDraft: ChangeDraft;
}

export function YamlView({ base, value, typed, sought, canWrite, changeDraft }: Props) {
  const { api } = useLogin();
  const isTyped = typed !== undefined;
  // The text keeps the revision that it shows, or typing as an update arrives would undo that update unseen.
  const format = useCallback(
    async () => (isTyped ? undefined : { base, origin: value, ...(await api.toYaml(withMarks(value, base.value))) }),
    [api, base, value, isTyped],
  );
  const { result, error } = useLoaded(format);
  const shown = typed ? { ...typed, base } : result;
  if (!shown) return <Notice tone="bad">{error}</Notice>;

  const type = (text: string) => {
    const { base, origin, outline } = shown;
    changeDraft((draft) => ({ base, value: draft?.value ?? origin, yaml: { text, origin, outline, isParsed: false } }));
  };
  return (
    <>
      <Notice tone="bad">{error}</Notice>
      <NumberedText {...shown} error={typed?.error} sought={sought} canWrite={canWrite} onText={type} />
      <p className="hint">
        Only the value is saved: comments typed here are not.
        {secretsIn(shown.origin).length > 0 && " A [MASKED at …] mark keeps its secret, wherever you move it."}
      </p>
    </>
  );
}

interface TextProps extends Pick<Typed, "text" | "outline" | "error"> {
  sought?: Sought;
  canWrite: boolean;
  onText: (text: string) => void;
}

/** The box is as tall as its text, so the numbers beside it never need to scroll. */
function NumberedText({ text, outline, error, sought, canWrite, onText }: TextProps) {
  const [box, numbers] = [useRef<HTMLTextAreaElement>(null), useRef<HTMLDivElement>(null)];
  const visited = useRef(sought);
  const lines = text.split("\n");
  useLayoutEffect(() => {
    if (!sought || visited.current === sought) return;
    visited.current = sought;
    const line = Math.min(lines.length, sought.line ?? lineOf(outline, sought.path ?? "") ?? 1);
    const end = lines.slice(0, line).join("\n").length;
    afterRender(() => {
      box.current?.focus({ preventScroll: true });
      box.current?.setSelectionRange(end, end);
      numbers.current?.children[line - 1]?.scrollIntoView({ block: "center" });
    });
  });
  return (
    <div className="yaml card">
      <div ref={numbers} className="numbers" aria-hidden>
        {lines.map((_, at) => (
          <span key={at} className={error?.line === at + 1 ? "bad" : undefined}>
            {at + 1}
          </span>
        ))}
      </div>
      <textarea
        ref={box}
        aria-label="Value as YAML"
        aria-invalid={error !== undefined}
        spellcheck={false}
        autoCapitalize="off"
        wrap="off"
        rows={Math.max(12, lines.length + 1)}
        readOnly={!canWrite}
        value={text}
        onChange={(event) => onText(event.currentTarget.value)}
      />
    </div>
  );
}

/** The draft with the value that its YAML gives, or with the reason that it gives none. */
export async function parsed(api: Api, draft: Draft): Promise<Draft> {
  const { base, yaml } = draft;
  if (!yaml || yaml.isParsed) return draft;
  let outline: Part[] = [];
  try {
    const read = await api.fromYaml(yaml.text);
    ({ outline } = read);
    const value = withoutMarks(read.value, yaml.origin, base.value);
    return { base, value, yaml: { ...yaml, outline, isParsed: true, error: undefined } };
  } catch (error) {
    const broken = error instanceof BrokenMark ? lineOf(outline, formatPath(error.path)) : undefined;
    const line = error instanceof Refusal ? error.line : broken;
    return { ...draft, yaml: { ...yaml, error: { message: messageOf(error), line } } };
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
