import { useCallback } from "react";

import { type Api, useLogin } from "../api";
import { useDiff } from "../ui/Diff";
import type { Value } from "../value/value";

/** A revision that is not in the history counts as empty. */
export async function valuesOf(
  api: Api,
  id: string,
  from: number,
  to: number,
  reveal: boolean,
): Promise<[Value, Value]> {
  const revealed = async (revision: number) => (await api.history(id, revision, revision, true))[0];
  const [old, next] = await (reveal ? Promise.all([revealed(from), revealed(to)]) : api.compare(id, from, to));
  return [old?.value ?? null, next?.value ?? null];
}

export function useRevisionDiff(id: string, from: number, to: number, reveal: boolean): ReturnType<typeof useDiff> {
  const { api } = useLogin();
  return useDiff(useCallback(() => valuesOf(api, id, from, to, reveal), [api, id, from, to, reveal]));
}
