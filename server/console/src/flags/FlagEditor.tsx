import { useCallback, useMemo, useRef, useState } from "react";

import { type Entry, type Fault, Refusal, RolloutUnderWay, isConflict, messageOf, useLogin } from "../api";
import { afterAborting, useAbortFirst } from "../fleet/AbortFirst";
import { Tool } from "../form/frames";
import { useAction, useIsShown, useLoaded } from "../hooks";
import { Diff, useDiff } from "../ui/Diff";
import { Dialog, Notice } from "../ui/parts";
import { type Path, type Value, formatPath, isTemplate, isUnder, valueAt, withKey } from "../value/value";
import { NEW_ROW } from "./conditions";
import { Box, Choice, Faults, variantOptions } from "./fields";
import { type Form, KINDS, type Kind, type Rule, type Variant, newVariant, variantsOf } from "./form";
import { RuleEditor } from "./RuleEditor";
import { Clash, type FlagEdit, edited, keyOf, save } from "./save";

const CHECK_DELAY_MILLISECONDS = 300;
const KIND_OPTIONS = Object.entries(KINDS) as [Kind, string][];
const EXAMPLES = { switch: "", text: "Its name", number: "10", json: '{"limit": 10}' };

interface Props {
  /** As it is now. */
  entry: Entry;
  base: Entry;
  flag: Omit<FlagEdit, "base">;
  onForm: (form: Form) => void;
  /** `saved` is the form that has been saved, if one has. */
  onClose: (saved?: Form) => void;
}

export function FlagEditor({ entry, base, flag, onForm, onClose }: Props) {
  const { api, announce } = useLogin();
  const edit = useMemo(() => ({ ...flag, base }), [flag, base]);
  const { form } = edit;
  const key = keyOf(edit);
  const { run, isBusy, error } = useAction();
  const abortFirst = useAbortFirst();
  const [clash, setClash] = useState<Clash>();
  const [failed, setFailed] = useState<Form>();
  const root = useRef<HTMLFieldSetElement>(null);
  const isShown = useIsShown();

  // The server says what can be stored.
  const checked = useLoaded(
    useCallback(async (): Promise<{ faults?: Fault[]; exposed?: string[] }> => {
      if (!keyOf(edit)) return {};
      try {
        return { exposed: await api.check(entry, edited(entry, edit)) };
      } catch (error) {
        if (error instanceof Refusal && error.fields.length > 0) return { faults: error.fields };
        if (isConflict(error) || error instanceof RolloutUnderWay) return {};
        throw error;
      }
    }, [api, entry, edit]),
    CHECK_DELAY_MILLISECONDS,
  );
  const { faults = [], exposed = [] } = (checked.error === undefined && checked.result) || {};
  const within = (...path: Path) => {
    const holder = formatPath([key, ...path]);
    const inside = faults.filter((fault) => isUnder(fault.path, holder));
    return inside.map((fault) => ({ ...fault, path: fault.path.slice(holder.length).replace(/^\./, "") }));
  };
  const isInRule = ({ path }: Fault) =>
    form.json === undefined && form.rules.some((_, at) => isUnder(path, formatPath([key, "rules", at])));

  const submit = (seen: Entry) =>
    run(async () => {
      try {
        await afterAborting(abortFirst, () => save(api, edit, seen, exposed));
      } catch (error) {
        if (!isShown()) announce(`The change to ${key} was not confirmed. ${messageOf(error)}`);
        setFailed(form);
        if (!(error instanceof Clash)) throw error;
        setClash(error);
        return;
      }
      announce(`${key} is saved.`);
      onClose(form);
    });
  const change = (part: Partial<Form>) => onForm({ ...form, ...part });
  const setKind = (kind: Kind) => {
    const variants = form.variants.length > 0 ? form.variants : [newVariant(), newVariant()];
    const first = kind === "switch" ? "off" : (variants[0]?.id ?? "");
    if ((kind === "switch") === (form.kind === "switch")) change({ kind });
    else
      change({
        kind,
        variants,
        default: first,
        rules: form.rules.map((rule) => ({ ...rule, serve: first, shares: [] })),
      });
  };
  // The button that is pressed may go, and would take the focus with it.
  const keepFocus = () => root.current?.focus({ preventScroll: true });
  const setRules = (rules: Rule[]) => change({ rules });
  const isSwitch = form.kind === "switch";
  return (
    <fieldset
      ref={root}
      tabIndex={-1}
      className="flag-editor"
      aria-label={`Editing ${edit.key ?? "a new flag"}`}
      disabled={isBusy}
    >
      {edit.key === undefined && (
        <div className="toolbar">
          <Box label="Key" placeholder="checkout_layout" text={form.key} onText={(key) => change({ key })} />
          <label>
            Kind
            <Choice label="Kind" options={KIND_OPTIONS} value={form.kind} onValue={setKind} />
          </label>
        </div>
      )}
      {form.json === undefined ? (
        <>
          <Box label="Description" text={form.description} onText={(description) => change({ description })} />
          {isSwitch ? (
            <div className="toolbar">
              <Box
                label="Deny list"
                hasLines
                placeholder="One customer id on each line"
                text={form.deny}
                onText={(deny) => change({ deny })}
              />
              <Box
                label="Allow list"
                hasLines
                placeholder="One customer id on each line"
                text={form.allow}
                onText={(allow) => change({ allow })}
              />
            </div>
          ) : (
            <Variants form={form} change={change} keepFocus={keepFocus} />
          )}
          <div className="part">
            <h4>
              Rules <span className="hint">The first that matches decides.</span>
            </h4>
            {form.rules.map((rule, at) => {
              const [title, without] = [`Rule ${at + 1}`, form.rules.toSpliced(at, 1)];
              const tool = (sign: string, label: string, rules: Rule[], isOff = false) => (
                <Tool
                  sign={sign}
                  label={label}
                  isOff={isOff}
                  onClick={() => {
                    keepFocus();
                    setRules(rules);
                  }}
                />
              );
              return (
                <RuleEditor
                  key={at}
                  form={form}
                  rule={rule}
                  title={title}
                  faults={within("rules", at)}
                  onRule={(rule) => setRules(form.rules.with(at, rule))}
                  tools={
                    <>
                      {tool("↑", `Move ${title} up`, without.toSpliced(at - 1, 0, rule), at === 0)}
                      {tool("↓", `Move ${title} down`, without.toSpliced(at + 1, 0, rule), at === without.length)}
                      {tool("×", `Remove ${title}`, without)}
                    </>
                  }
                />
              );
            })}
            <div className="adder">
              <button
                onClick={() =>
                  setRules([...form.rules, { ...NEW_RULE, groups: [[NEW_ROW]], serve: variantsOf(form)[0]?.id }])
                }
              >
                Add a rule
              </button>
              <button onClick={() => setRules([...form.rules, NEW_RULE])}>Add a split</button>
            </div>
          </div>
          <div className="toolbar">
            {isSwitch && (
              <Box
                label="Rollout, in %"
                placeholder="0"
                text={form.percentage}
                onText={(percentage) => change({ percentage })}
              />
            )}
            <label>
              Default
              <Choice
                label="Default"
                options={variantOptions(form, form.default)}
                value={form.default}
                onValue={(id) => change({ default: id })}
              />
            </label>
          </div>
          {isSwitch && form.default === "on" && !Number(form.percentage) && !isTemplate(form.percentage) && (
            <p className="notice warn">
              At 0% the default applies, so it is on for everyone whom no list or rule decides.
            </p>
          )}
        </>
      ) : (
        <div className="definition">
          <Box label="Definition as JSON" hasLines text={form.json} onText={(json) => change({ json })} />
        </div>
      )}
      <Faults faults={faults.filter((fault) => !isInRule(fault))} />
      <Notice tone="warn">
        {exposed.length > 0 &&
          `Once this is saved, the hidden value at ${exposed.join(" and at ")} will be shown in clear, here and in the history.`}
      </Notice>
      {failed === form && error !== undefined ? (
        <Notice tone="bad">{error}</Notice>
      ) : (
        <p className="hint" role="status">
          {checked.error}
        </p>
      )}
      <div className="buttons">
        <button onClick={() => onClose()}>Cancel</button>
        <button className="primary" onClick={() => submit(edit.base)}>
          {isBusy ? "Saving…" : exposed.length > 0 ? "Save and show" : "Save"}
        </button>
      </div>
      {clash && (
        <ClashDialog
          edit={edit}
          clash={clash}
          onConfirm={() => {
            setClash(undefined);
            submit(clash.theirs);
          }}
          onClose={() => setClash(undefined)}
        />
      )}
    </fieldset>
  );
}

const NEW_RULE: Rule = { description: "", groups: [], shares: [], by: "" };

interface VariantsProps {
  form: Form;
  change: (part: Partial<Form>) => void;
  keepFocus: () => void;
}

function Variants({ form: { kind, variants, rules }, change, keepFocus }: VariantsProps) {
  const remove = ({ id }: Variant) => {
    keepFocus();
    change({
      variants: variants.filter((variant) => variant.id !== id),
      rules: rules.map((rule) => ({ ...rule, shares: rule.shares.filter((share) => share.id !== id) })),
    });
  };
  return (
    <div className="part">
      <h4>
        Variants <span className="hint">Each has a name, and the value that a program gets.</span>
      </h4>
      {variants.map((variant, at) => {
        const set = (part: Partial<Variant>) => change({ variants: variants.with(at, { ...variant, ...part }) });
        return (
          <div key={variant.id} className="inputs variant">
            <Box
              label={`Name of variant ${at + 1}`}
              isBare
              placeholder="Name"
              text={variant.name}
              onText={(name) => set({ name })}
            />
            <Box
              label={`Value of variant ${at + 1}`}
              isBare
              hasLines={kind === "json"}
              placeholder={(kind === "text" && variant.name.trim()) || EXAMPLES[kind]}
              text={variant.text}
              onText={(text) => set({ text })}
            />
            <Tool sign="×" label={`Remove variant ${at + 1}`} onClick={() => remove(variant)} />
          </div>
        );
      })}
      <div className="adder">
        <button onClick={() => change({ variants: [...variants, newVariant()] })}>Add a variant</button>
      </div>
    </div>
  );
}

interface ClashProps {
  edit: FlagEdit;
  clash: Clash;
  onConfirm: () => void;
  onClose: () => void;
}

function ClashDialog({ edit, clash: { theirs, fields }, onConfirm, onClose }: ClashProps) {
  const { api } = useLogin();
  const key = keyOf(edit);
  const diff = useDiff(
    useCallback(async () => {
      const only = (value: Value) => withKey(undefined, key, valueAt(value, [key]));
      return [only(theirs.value), only(await api.concealed(theirs, edited(theirs, edit)))];
    }, [api, edit, key, theirs]),
  );
  return (
    <Dialog
      title={`Replace their change to ${key}?`}
      verb="Save anyway"
      isReady={diff.isCurrent}
      onConfirm={(clicks) => {
        // The second half of a double click has not seen the question.
        if (clicks <= 1) onConfirm();
      }}
      onClose={onClose}
    >
      <p>
        Someone changed its {fields.join(" and ")} after you began, so yours is not saved yet. The entry was last saved
        by <strong>{theirs.updated_by}</strong>. Saving anyway makes this change to theirs:
      </p>
      <Diff diff={diff} />
    </Dialog>
  );
}
