import { type ReactNode, createContext, useCallback, useContext, useState } from "react";

import { RolloutUnderWay, type Summary, isConflict, useLogin } from "../api";
import { useAction } from "../hooks";
import { Dialog } from "../ui/parts";
import { StagedChange } from "./RolloutPanel";

/** Asks whether to abort the entry's rollout, and does so. It gives false if the rollout is to go on. */
type AbortFirst = (entry: Summary) => Promise<boolean>;

interface Question {
  entry: Summary;
  answer: (isAborted: boolean) => void;
}

const AbortFirstContext = createContext<AbortFirst>(() => Promise.resolve(false));

export function useAbortFirst(): AbortFirst {
  return useContext(AbortFirstContext);
}

/** Makes a write. If a rollout stands in its way, it asks to abort that, and then writes again. */
export async function afterAborting<T>(abortFirst: AbortFirst, write: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await write();
    } catch (error) {
      if (!(error instanceof RolloutUnderWay && (await abortFirst(error.entry)))) throw error;
    }
  }
}

export function AbortFirstProvider({ children }: { children: ReactNode }) {
  const [questions, setQuestions] = useState<Question[]>([]);
  const ask = useCallback<AbortFirst>(
    (entry) => new Promise((answer) => setQuestions((all) => [...all, { entry, answer }])),
    [],
  );
  const [first] = questions;
  return (
    <AbortFirstContext.Provider value={ask}>
      {children}
      {first && (
        <AbortDialog
          key={`${first.entry.id} ${first.entry.revision}`}
          entry={first.entry}
          answer={(isAborted) => {
            setQuestions((all) => all.filter((other) => other !== first));
            first.answer(isAborted);
          }}
        />
      )}
    </AbortFirstContext.Provider>
  );
}

function AbortDialog({ entry: { id, name, rollout }, answer }: Question) {
  const { api } = useLogin();
  const { run, isBusy, error } = useAction();
  if (!rollout) return null;
  const abort = async () => {
    await api.control(id, "abort", rollout.began).catch((error: unknown) => {
      // It has ended meanwhile. The write will find out what came of it.
      if (!isConflict(error)) throw error;
    });
    answer(true);
  };
  return (
    <Dialog
      title="Abort the rollout first?"
      verb="Abort and continue"
      busy={isBusy && "Aborting…"}
      isRisky
      error={error}
      onConfirm={(clicks) => {
        // The second half of a double click has not seen the question.
        if (clicks < 2) run(abort);
      }}
      onClose={() => answer(false)}
    >
      <p>
        <strong>
          <bdi>{rollout.by}</bdi>
        </strong>{" "}
        is rolling out a change to {name || id}, and until that ends only a kill can be saved. If you abort it, every
        instance goes back to the old value, and this change is given up:
      </p>
      <StagedChange id={id} revision={rollout.began} />
    </Dialog>
  );
}
