// What surrounds each view: the watch on the host, the navigation, and what is wrong now.

import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { FeedbackLine } from "./action";
import { link, replace, useAddress } from "./address";
import { type Api, isWrongToken, Refusal } from "./api";
import { when } from "./format";
import { Pill, Text } from "./parts";
import { repeat } from "./poll";
import { type Feedback, SessionContext, useSession } from "./session";
import type { Access, Status } from "./types";
import { Conversations } from "./views/conversations";
import { Host } from "./views/host";
import { Messages } from "./views/messages";
import { StoryDialog } from "./views/story";
import { UsageView } from "./views/usage";
import { Waiting } from "./views/waiting";

export const wrongToken = "The host does not take this token.";

/** A host that takes longer than this to give its status counts as lost. */
const statusPatienceMs = 3000;

export const readAccess = (api: Api): Promise<Access> => api.until(AbortSignal.timeout(statusPatienceMs)).get("access");

const home = { name: "messages", title: "Messages", View: Messages };
const views = [
  home,
  { name: "conversations", title: "Conversations", View: Conversations },
  { name: "waiting", title: "Waiting", View: Waiting },
  { name: "host", title: "Host", View: Host },
  { name: "usage", title: "Usage", View: UsageView },
];

type Props = { api: Api; first: Access; signOut: (why: string) => void };

export function Shell({ api, first, signOut }: Props): VNode {
  const address = useAddress();
  const [heard, setHeard] = useState({ access: first, at: Date.now() });
  const [lost, setLost] = useState("");
  const [{ changes, feedback }, setChanges] = useState<{ changes: number; feedback?: Feedback }>({ changes: 0 });
  const changed = (feedback: Feedback) => setChanges(({ changes }) => ({ changes: changes + 1, feedback }));

  // biome-ignore lint/correctness/useExhaustiveDependencies: a change has the status read at once
  useEffect(() => {
    const stop = new AbortController();
    const watch = async () => {
      try {
        setHeard({ access: await readAccess(api.until(stop.signal)), at: Date.now() });
        setLost("");
      } catch (error) {
        if (stop.signal.aborted) return;
        if (isWrongToken(error)) signOut(wrongToken);
        setLost(error instanceof Refusal ? error.message : "It does not answer.");
      }
    };
    repeat(stop.signal, watch, 0);
    return () => stop.abort();
  }, [api, signOut, changes]);

  // Feedback is about the view in which it was given.
  const place = address.with({});
  // biome-ignore lint/correctness/useExhaustiveDependencies: it is the change of place that matters
  useEffect(() => setChanges(({ changes }) => ({ changes })), [place]);

  const { status } = heard.access;
  const chosen = views.find((view) => view.name === address.view) ?? home;
  const waiting = status.approvals + status.parked;
  const leave = () => {
    replace(link(""));
    signOut("");
  };
  return (
    <SessionContext.Provider value={{ ...heard.access, api, address, changes, changed, feedback }}>
      <header>
        <Logo />
        <span id="state">
          <Pill of={lost ? "no answer" : status.state} />
        </span>
        <nav>
          {views.map(({ name, title }) => (
            <a key={name} href={link(name)} aria-current={name === chosen.name ? "page" : undefined}>
              {title} {name === "waiting" && waiting > 0 && <span class="pill warn">{waiting}</span>}
            </a>
          ))}
        </nav>
        <ExplainForm />
        <button type="button" id="sign-out" onClick={leave}>
          Sign out
        </button>
      </header>
      <main class={lost ? "lost" : undefined} id={chosen.name}>
        <chosen.View />
      </main>
      <StoryDialog lost={lost && `The host is lost. This is from ${when(heard.at)}.`} />
      <FeedbackLine />
      <div id="alerts" role="alert">
        {lost ? (
          <p>
            The page has lost the host. <Text of={lost} /> What you see is from {when(heard.at)}. Trying again…
          </p>
        ) : (
          troubles(status).map((trouble) => (
            <a key={trouble} href={link("host")} class="clip">
              <Text of={trouble} />
            </a>
          ))
        )}
      </div>
    </SessionContext.Provider>
  );
}

function troubles({ store, no_leader, hold, budget_spent, models }: Status): string[] {
  if (no_leader) return [`This node has no leader, so its counts and servers are not known: ${store}`];
  return [
    store && store !== "ok" ? `The store takes no writes: ${store}` : "",
    hold ? `Routing is held: ${hold}` : "",
    budget_spent ? "Today's budget is spent." : "",
    ...models.map((m) => (m.state === "ok" ? "" : `The model ${m.name} is ${m.state}: ${m.cause}`)),
  ].filter(Boolean);
}

function ExplainForm(): VNode {
  const { address } = useSession();
  return (
    <form
      id="explain"
      onSubmit={(event) => {
        event.preventDefault();
        location.hash = address.with({ explain: String(new FormData(event.currentTarget).get("id")).trim() });
      }}
    >
      <input id="explain-id" name="id" required aria-label="Message id" placeholder="Message id" autocomplete="off" />
      <button type="submit">Explain</button>
    </form>
  );
}

export function Logo(): VNode {
  return (
    <h1>
      <svg viewBox="0 0 24 24" aria-hidden="true">
        <path d="M12 12 4 5m8 7 8-6m-8 6 1 9" />
        <circle cx="12" cy="12" r="3.2" />
        <circle cx="4" cy="5" r="1.4" />
        <circle cx="20" cy="6" r="1.4" />
        <circle cx="13" cy="21" r="1.4" />
      </svg>
      Ganglion
    </h1>
  );
}
