import { useState } from "react";

import { Notice } from "./ui/parts";

const focus = (input: HTMLInputElement | null) => input?.focus();

export function LoginPage({ error, onToken }: { error?: string; onToken: (token: string) => void }) {
  const [text, setText] = useState("");
  return (
    <main className="login">
      <form
        className="card"
        onSubmit={(event) => {
          event.preventDefault();
          onToken(text.trim().replace(/^.*#token=/, ""));
        }}
      >
        <h1 className="brand">
          <img src="icon.svg" alt="" /> dagstack-config
        </h1>
        <label htmlFor="token">Token or login link</label>
        <input
          id="token"
          type="password"
          required
          ref={focus}
          value={text}
          onChange={(event) => setText(event.currentTarget.value)}
        />
        <Notice tone="bad">{error}</Notice>
        <button className="primary">Log in</button>
        <p className="hint">
          The server prints a link at its first start. For another token, run{" "}
          <code>dagstack-config token create NAME</code>.
        </p>
      </form>
    </main>
  );
}
