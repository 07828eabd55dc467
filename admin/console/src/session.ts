// What all views share once a token has been checked.

import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Address } from "./address";
import type { Api } from "./api";
import type { Access } from "./types";

export type Session = Access & {
  api: Api;
  address: Address;
  /** Counts the changes that this page has asked for. Each has every view read again at once. */
  changes: number;
  /** Notes a change, with what the operator is told of it. */
  changed: (feedback: Feedback) => void;
  feedback: Feedback | undefined;
};

/** What came of an action. Its text is made anew from each status, and an empty one is not shown. */
export type Feedback = { text: (access: Access) => string; failed?: boolean };

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error("a view was drawn with no session");
  return session;
}
