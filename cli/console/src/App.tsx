import { useCallback, useEffect, useState } from "react";

import { Api, LoginContext } from "./api";
import { type Drafts, hasChanges } from "./entry/draft";
import { useLoaded, useWindowEvent } from "./hooks";
import { LoginPage } from "./LoginPage";
import { Shell } from "./Shell";

const TOKEN_KEY = "dagstack-config.token";
const TOAST_MILLISECONDS = 5000;

/** Moves the token of a login link out of the address. No cookie is set, so no other origin can use the login. */
function takeToken(): string | null {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    sessionStorage.setItem(TOKEN_KEY, token);
    history.replaceState(null, "", location.pathname);
  }
  return sessionStorage.getItem(TOKEN_KEY);
}

export function App() {
  // An object, so that entering the same token again is another attempt.
  const [attempt, setAttempt] = useState<{ token: string | null; refusal?: string }>(() => ({ token: takeToken() }));
  const { token, refusal } = attempt;
  const [hash, setHash] = useState(location.hash);
  // Held here, so that they outlast a token that is revoked.
  const [drafts, setDrafts] = useState<Drafts>(new Map());
  const [toast, setToast] = useState<{ message: string }>();

  const enter = useCallback((token: string | null, refusal?: string) => {
    if (token) sessionStorage.setItem(TOKEN_KEY, token);
    else sessionStorage.removeItem(TOKEN_KEY);
    setAttempt({ token, refusal });
  }, []);
  const connect = useCallback(async () => {
    const { token } = attempt;
    if (!token) return undefined;
    const api = new Api(token, () => {
      if (sessionStorage.getItem(TOKEN_KEY) === token) enter(null, "That token is not valid, or has been revoked.");
    });
    return { api, session: await api.session(), announce: (message: string) => setToast({ message }) };
  }, [attempt, enter]);
  const { result: login, error, isCurrent } = useLoaded(connect);
  const isUnsaved = [...drafts.values()].some(hasChanges);

  useWindowEvent("hashchange", () => {
    const linked = takeToken();
    if (linked !== token) enter(linked);
    setHash(location.hash);
  });
  useWindowEvent("beforeunload", (event) => {
    if (isUnsaved) event.preventDefault();
  });
  useEffect(() => {
    const timer = setTimeout(() => setToast(undefined), TOAST_MILLISECONDS);
    return () => clearTimeout(timer);
  }, [toast]);

  if (token && !isCurrent) return null;
  if (!token || !login || error) return <LoginPage error={refusal ?? (token ? error : undefined)} onToken={enter} />;
  const logOut = () => {
    if (isUnsaved && !confirm("Log out, and discard the changes that are not saved?")) return;
    setDrafts(new Map());
    enter(null);
  };
  return (
    <LoginContext.Provider value={login}>
      <Shell hash={hash} drafts={drafts} setDrafts={setDrafts} onLogOut={logOut} />
      <div role="status" className="toasts">
        {toast && <p>{toast.message}</p>}
      </div>
    </LoginContext.Provider>
  );
}
