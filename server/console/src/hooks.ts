import { useCallback, useEffect, useLayoutEffect, useRef, useState } from "react";

import { messageOf } from "./api";
import { released } from "./pointer";

const RETRY_MILLISECONDS = 3000;

export interface Loaded<T> {
  /** The last result, which stays while the next is on its way. */
  result?: T;
  error?: string;
  isCurrent: boolean;
}

/** Calls `load` whenever it is another function, after `delay` ms without a newer one. A late answer is dropped. */
export function useLoaded<T>(load: () => Promise<T>, delay = 0): Loaded<T> {
  const [state, setState] = useState<{ result?: T; error?: string; by?: unknown }>({});
  useEffect(() => {
    let isWanted = true;
    const timer = setTimeout(() => {
      load()
        .finally(released)
        .then(
          (result) => {
            if (isWanted) setState({ result, by: load });
          },
          (error: unknown) => {
            if (isWanted) setState(({ result }) => ({ result, error: messageOf(error), by: load }));
          },
        );
    }, delay);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [load, delay]);
  return { result: state.result, error: state.error, isCurrent: state.by === load };
}

/** As `useLoaded`, and tries again for as long as it fails. */
export function useRetried<T>(load: () => Promise<T>): Loaded<T> & { reload: () => void } {
  const [round, setRound] = useState(0);
  const reload = useCallback(() => setRound((round) => round + 1), []);
  const { result, error, isCurrent } = useLoaded(
    useCallback(async () => ({ value: await load(), round }), [load, round]),
  );
  const hasFailed = isCurrent && error !== undefined;
  useEffect(() => {
    const timer = hasFailed ? setTimeout(reload, RETRY_MILLISECONDS) : undefined;
    return () => clearTimeout(timer);
  }, [hasFailed, reload]);
  return { result: result?.value, error, isCurrent, reload };
}

export interface Action {
  run: (task: () => Promise<void>) => void;
  isBusy: boolean;
  error?: string;
}

/** Runs what a button does, one at a time, and keeps its failure. */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ isBusy: false });
  const run = (task: () => Promise<void>) => {
    if (state.isBusy) return;
    setState({ isBusy: true });
    task().then(
      () => setState({ isBusy: false }),
      (error: unknown) => setState({ isBusy: false, error: messageOf(error) }),
    );
  };
  return { ...state, run };
}

/**
 * Runs once the changes of state made so far are rendered, and before the next key press or click. Use it to move the
 * focus: a frame later the user may be typing somewhere else, and would lose those keys.
 */
export function afterRender(action: () => void): void {
  // Preact renders in a microtask, which each earlier change of state has already queued.
  queueMicrotask(action);
}

/** Says whether the component is still on the page, to a task that may outlast it. */
export function useIsShown(): () => boolean {
  const isShown = useRef(true);
  useLayoutEffect(() => () => void (isShown.current = false), []);
  return () => isShown.current;
}

export function useWindowEvent<K extends keyof WindowEventMap>(
  name: K,
  listener: (event: WindowEventMap[K]) => void,
): void {
  // A plain effect can run after the next key press, which would then act on the render before.
  useLayoutEffect(() => {
    addEventListener(name, listener);
    return () => removeEventListener(name, listener);
  }, [name, listener]);
}
