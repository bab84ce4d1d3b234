import { useCallback, useEffect, useState } from "react";

import { Api, type Login, NOT_A_TOKEN, messageOf } from "./api";

const TOKEN_KEY = "dagstack-config.token";

interface State {
  login?: Login;
  /** Why the last token was not accepted. */
  refusal?: string;
  isStarting?: boolean;
}

export interface Logins extends State {
  /** A token that does not work leaves the tab logged in as it was. */
  enter: (token: string) => Promise<boolean>;
  leave: (refusal?: string) => void;
}

/** Moves the token of a login link out of the address, and puts `hash` there. */
export function takeLinkedToken(hash: string): string | null {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token !== null) history.replaceState(null, "", location.pathname + hash);
  return token;
}

/** The token is kept for the tab's session. No cookie is set, so no other origin can use the login. */
export function useLogins(announce: Login["announce"]): Logins {
  const [state, setState] = useState<State>({ isStarting: true });
  const leave = useCallback((refusal?: string) => {
    sessionStorage.removeItem(TOKEN_KEY);
    setState({ refusal });
  }, []);
  const enter = useCallback(
    async (token: string) => {
      // So that a reload tries again, if the server is down.
      if (sessionStorage.getItem(TOKEN_KEY) === null) sessionStorage.setItem(TOKEN_KEY, token);
      const api = new Api(token, () => {
        if (sessionStorage.getItem(TOKEN_KEY) === token) leave(NOT_A_TOKEN);
      });
      try {
        const login = { api, session: await api.session(), announce };
        sessionStorage.setItem(TOKEN_KEY, token);
        setState({ login });
        return true;
      } catch (error) {
        setState((state) => ({ ...state, refusal: messageOf(error) }));
        return false;
      }
    },
    [announce, leave],
  );
  useEffect(() => {
    const start = async () => {
      const [kept, linked] = [sessionStorage.getItem(TOKEN_KEY), takeLinkedToken("")];
      if (linked && (await enter(linked))) return;
      if (kept && (await enter(kept)) && linked) announce(LINK_FAILED);
      setState((state) => ({ ...state, isStarting: false }));
    };
    void start();
  }, [announce, enter]);
  return { ...state, enter, leave };
}

export const LINK_FAILED = "That link did not log in, so you are logged in as before.";
