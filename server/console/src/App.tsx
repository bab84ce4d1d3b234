import { type SetStateAction, useCallback, useEffect, useState } from "react";

import { LoginContext } from "./api";
import { type Drafts, hasChanges } from "./entry/draft";
import { useWindowEvent } from "./hooks";
import { LINK_FAILED, takeLinkedToken, useLogins } from "./login";
import { LoginPage } from "./LoginPage";
import { Shell } from "./Shell";

const TOAST_MILLISECONDS = 5000;

export function App() {
  const [toast, setToast] = useState<{ message: string }>();
  const announce = useCallback((message: string) => setToast({ message }), []);
  const { login, refusal, isStarting, enter, leave } = useLogins(announce);
  const [hash, setHash] = useState(location.hash.startsWith("#/") ? location.hash : "");
  // By the token's name. An edit outlasts a token that is replaced, and no one else who logs in here sees it.
  const [draftsByName, setDraftsByName] = useState<ReadonlyMap<string, Drafts>>(new Map());
  const name = login?.session.name ?? "";
  const setDrafts = useCallback(
    (change: SetStateAction<Drafts>) =>
      setDraftsByName((all) =>
        new Map(all).set(name, typeof change === "function" ? change(all.get(name) ?? new Map()) : change),
      ),
    [name],
  );

  useWindowEvent("hashchange", () => {
    const linked = takeLinkedToken(hash);
    setHash(location.hash);
    if (!linked) return;
    void enter(linked).then((isAccepted) => {
      if (!isAccepted && login) announce(LINK_FAILED);
    });
  });
  useWindowEvent("beforeunload", (event) => {
    if ([...draftsByName.values()].some(isUnsaved)) event.preventDefault();
  });
  useWindowEvent("keydown", (event) => {
    // A key that is held would press this button, and then each one that takes its place.
    if (event.repeat && event.key === "Enter" && event.target instanceof HTMLButtonElement) event.preventDefault();
  });
  useEffect(() => {
    // The timer is cleared a frame after the next toast is shown, and must not take that one away meanwhile.
    const timer = setTimeout(() => setToast((shown) => (shown === toast ? undefined : shown)), TOAST_MILLISECONDS);
    return () => clearTimeout(timer);
  }, [toast]);

  if (!login) return isStarting ? null : <LoginPage error={refusal} onToken={(token) => void enter(token)} />;
  const { ids } = login.session;
  const drafts: Drafts = new Map(
    [...(draftsByName.get(name) ?? [])].filter(([, { base }]) => ids?.includes(base.id) ?? true),
  );
  const logOut = () => {
    if (isUnsaved(drafts) && !confirm("Log out, and discard the changes that are not saved?")) return;
    setDrafts(new Map());
    setToast(undefined);
    leave();
  };
  return (
    <LoginContext.Provider value={login}>
      <Shell
        // Nothing that one token has loaded stays on screen for another.
        key={JSON.stringify(login.session)}
        hash={hash}
        drafts={drafts}
        setDrafts={setDrafts}
        onLogOut={logOut}
      />
      <div role="status" className="toasts">
        {toast && <p>{toast.message}</p>}
      </div>
    </LoginContext.Provider>
  );
}

function isUnsaved(drafts: Drafts): boolean {
  return [...drafts.values()].some(hasChanges);
}
