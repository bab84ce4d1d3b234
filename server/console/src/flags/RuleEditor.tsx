import type { ReactNode } from "react";

import type { Fault } from "../api";
import { Tool } from "../form/frames";
import { NEW_ROW, OPERATORS, type Operator, type Row } from "./conditions";
import { Box, Choice, Faults, variantOptions } from "./fields";
import { type Form, type Rule, nameOf, sharesOf } from "./form";

const OPERATOR_OPTIONS = Object.entries(OPERATORS).map(([name, [words]]) => [name as Operator, words] as const);

interface Props {
  form: Form;
  rule: Rule;
  title: string;
  /** The buttons that move and remove it. */
  tools: ReactNode;
  faults: Fault[];
  onRule: (rule: Rule) => void;
}

export function RuleEditor({ form, rule, title, tools, faults, onRule }: Props) {
  const { groups, serve } = rule;
  const change = (part: Partial<Rule>) => onRule({ ...rule, ...part });
  const setRows = (group: number, rows: Row[]) =>
    change({ groups: groups.with(group, rows).filter((rows) => rows.length > 0) });
  const shares = sharesOf(form, rule);
  return (
    <div className="rule" role="group" aria-label={title}>
      <div className="inputs">
        <strong>{title}</strong>
        <Box
          label="Description of the rule"
          isBare
          placeholder="Description"
          text={rule.description}
          onText={(description) => change({ description })}
        />
        <span className="tools">{tools}</span>
      </div>
      {groups.flatMap((rows, group) =>
        rows.map((row, at) => {
          const set = (part: Partial<Row>) => setRows(group, rows.with(at, { ...row, ...part }));
          return (
            <div key={`${group} ${at}`} className="inputs condition">
              <span className="hint">{at > 0 ? "and" : group > 0 ? "or if" : "If"}</span>
              <Box
                label="Attribute"
                isBare
                placeholder="Attribute"
                text={row.attribute}
                onText={(attribute) => set({ attribute })}
              />
              <Choice
                label="Operator"
                options={OPERATOR_OPTIONS}
                value={row.operator}
                onValue={(operator) => set({ operator })}
              />
              <Box
                label="Value"
                isBare
                placeholder={OPERATORS[row.operator][1]}
                text={row.text}
                onText={(text) => set({ text })}
              />
              <Tool sign="×" label="Remove the condition" onClick={() => setRows(group, rows.toSpliced(at, 1))} />
            </div>
          );
        }),
      )}
      <div className="inputs">
        <span className="hint">{groups.length === 0 && "Always"}</span>
        <button
          className="quiet"
          onClick={() => change({ groups: [...groups.slice(0, -1), [...(groups.at(-1) ?? []), NEW_ROW]] })}
        >
          Add a condition
        </button>
        {groups.length > 0 && (
          <button className="quiet" onClick={() => change({ groups: [...groups, [NEW_ROW]] })}>
            Add an alternative
          </button>
        )}
      </div>
      <div className="inputs">
        <span className="hint">Serve</span>
        <Choice<string | undefined>
          label="Serve"
          options={[...variantOptions(form, serve), [undefined, "a split…"]]}
          value={serve}
          onValue={(serve) => change({ serve })}
        />
      </div>
      {serve === undefined && (
        <div className="shares">
          {shares.map(({ id, text }, at) => (
            <Box
              key={id}
              label={`% for ${nameOf(form, id)}`}
              placeholder="0"
              text={text}
              onText={(text) => change({ shares: shares.with(at, { id, text }) })}
            />
          ))}
          <Box label="Split by" placeholder="Customer id" text={rule.by} onText={(by) => change({ by })} />
        </div>
      )}
      <Faults faults={faults} />
    </div>
  );
}
