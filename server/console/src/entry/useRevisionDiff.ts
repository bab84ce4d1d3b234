import { useCallback } from "react";

import { useLogin } from "../api";
import { useDiff } from "../ui/Diff";

/** A revision that is not in the history counts as empty. */
export function useRevisionDiff(id: string, from: number, to: number, reveal: boolean): ReturnType<typeof useDiff> {
  const { api } = useLogin();
  return useDiff(
    useCallback(async () => {
      const revealed = async (revision: number) => (await api.history(id, revision, revision, true))[0];
      const [old, next] = await (reveal ? Promise.all([revealed(from), revealed(to)]) : api.compare(id, from, to));
      return [old?.value ?? null, next?.value ?? null];
    }, [api, id, from, to, reveal]),
  );
}
