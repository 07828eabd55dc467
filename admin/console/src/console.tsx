// The console's page. It draws no view until the host has taken a token, and keeps no data after that is given up.

import { render, type VNode } from "preact";
import { useCallback, useEffect, useState } from "preact/hooks";
import { Api, describe, isWrongToken } from "./api";
import { Logo, readAccess, Shell, wrongToken } from "./shell";
import type { Access } from "./types";

/** The token lasts as long as its tab. */
const tokenKey = "ganglion-token";

function Console(): VNode {
  const [opened, setOpened] = useState<{ api: Api; access: Access }>();
  const [notice, setNotice] = useState("");

  const signOut = useCallback((why: string) => {
    sessionStorage.removeItem(tokenKey);
    setOpened(undefined);
    setNotice(why);
  }, []);

  const signIn = useCallback(
    async (token: string) => {
      const api = new Api(token);
      try {
        setOpened({ api, access: await readAccess(api) });
        sessionStorage.setItem(tokenKey, token);
      } catch (error) {
        if (isWrongToken(error)) signOut(wrongToken);
        else setNotice(`The token cannot be checked. ${describe(error)}`);
      }
    },
    [signOut],
  );

  useEffect(() => {
    const token = sessionStorage.getItem(tokenKey);
    if (token) signIn(token);
  }, [signIn]);

  return opened ? <Shell api={opened.api} first={opened.access} signOut={signOut} /> : <SignIn notice={notice} submit={signIn} />;
}

function SignIn({ notice, submit }: { notice: string; submit: (token: string) => void }): VNode {
  const [token, setToken] = useState("");
  useEffect(() => document.getElementById("token")?.focus(), []);
  return (
    <form
      id="login"
      class="card"
      onSubmit={(event) => {
        event.preventDefault();
        submit(String(new FormData(event.currentTarget).get("token")).trim());
        setToken("");
      }}
    >
      <Logo />
      <label for="token">Open the console with the token in the host's configuration.</label>
      <input
        id="token"
        name="token"
        type="password"
        required
        autocomplete="current-password"
        placeholder="Token"
        value={token}
        onInput={(event) => setToken(event.currentTarget.value)}
      />
      <button type="submit" class="primary">
        Open
      </button>
      <p id="notice" class="bad" role="alert">
        {notice}
      </p>
    </form>
  );
}

render(<Console />, document.body);
