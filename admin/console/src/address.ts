// The view and its choices are in the address, after the #, so that it can be shared and reaches no server's log.

import { useEffect, useState } from "preact/hooks";

type Changes = Record<string, string | number>;

/** A view with its parameters, as in #/messages?channel=ops. */
export class Address {
  readonly view: string;
  private readonly params: URLSearchParams;

  constructor(hash: string) {
    const [path = "", ...query] = hash.replace(/^#\/?/, "").split("?");
    this.view = path;
    this.params = new URLSearchParams(query.join("?"));
  }

  get(name: string): string {
    return this.params.get(name) ?? "";
  }

  /** Returns a link to this view with some parameters changed. An empty one is left out. */
  with(changes: Changes): string {
    return link(this.view, { ...Object.fromEntries(this.params), ...changes });
  }
}

export function link(view: string, params: Changes = {}): string {
  const given = Object.entries(params).flatMap(([name, value]) => (value === "" ? [] : [[name, String(value)]]));
  return given.length > 0 ? `#/${view}?${new URLSearchParams(given)}` : `#/${view}`;
}

/** Changes the address without a step in the browser's history, as typing in a search does. */
export function replace(href: string): void {
  history.replaceState(null, "", href);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function useAddress(): Address {
  const [, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => setHash(location.hash);
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return new Address(location.hash);
}
