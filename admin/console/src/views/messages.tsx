// The first view: the host at a glance, and the messages that it has had.

import type { VNode } from "preact";
import { link, replace } from "../address";
import { channelId, channelName, when } from "../format";
import { List } from "../list";
import { Card, Filter, Pill, RowLink, Text, Words } from "../parts";
import { usePoll } from "../poll";
import { isFinished, searchMessages } from "../search";
import { useSession } from "../session";
import type { Found, Message } from "../types";
import { Models } from "./models";
import { ParkedCard } from "./parked";
import { Servers } from "./servers";

const outcomes = ["replied", "skipped", "unrouted", "pending", "awaiting", "parked"];

export function Messages(): VNode {
  return (
    <>
      <Figures />
      <Feed />
      <div class="column">
        <Models />
        <Servers />
        <ParkedCard />
      </div>
    </>
  );
}

function Figures(): VNode {
  const { status } = useSession();
  const figures: [name: string, n: number, view: string, tone?: string][] = [
    ["Conversations", status.conversations, "conversations"],
    ["To route", status.backlog, "host"],
    ["In a turn", status.turns, "host"],
    ["To deliver", status.unsent, "host"],
    ["To approve", status.approvals, "waiting", "warn"],
    ["Parked", status.parked, "waiting", "bad"],
    ["Tokens today", status.tokens_today, "usage", status.budget_spent ? "bad" : undefined],
  ];
  return (
    <div id="figures">
      {figures.map(([name, n, view, tone]) => (
        <a key={name} class="card" href={link(view)}>
          <span class="dim small">{name}</span>
          <strong class={n > 0 ? tone : undefined}>{n.toLocaleString()}</strong>
        </a>
      ))}
    </div>
  );
}

function Feed(): VNode {
  const { address } = useSession();
  const words = Object.fromEntries(["text", "channel", "author", "outcome"].map((name) => [name, address.get(name)]));
  const filter = { ...words, partial: true, before: address.get("before") || 0 };
  const key = JSON.stringify(filter);
  const polled = usePoll(key, searchMessages(filter));
  const found = polled.data;
  const empty = Object.values(words).some(Boolean) ? "No message matches." : "No message has come yet.";
  return (
    <Card
      id="feed"
      title="Messages"
      tools={address.get("before") && <a href={address.with({ before: "" })}>Back to the newest</a>}
    >
      <search class="filters">
        <Filter name="text" label="Words in the message" />
        <Filter name="channel" label="Channel" />
        <Filter name="author" label="Author" />
        <select
          name="outcome"
          aria-label="Outcome"
          value={words.outcome}
          onChange={(event) => replace(address.with({ outcome: event.currentTarget.value, before: "" }))}
        >
          <option value="">Any outcome</option>
          {outcomes.map((outcome) => (
            <option key={outcome}>{outcome}</option>
          ))}
        </select>
      </search>
      <List
        key={key}
        of={{ ...polled, data: found?.messages }}
        keyOf={(m) => m.seq}
        empty={found && isFinished(found) ? empty : ""}
        row={(m) => <MessageRow message={m} />}
        footer={(last) => found && <Reach found={found} last={last} />}
      />
    </Card>
  );
}

function MessageRow({ message: m }: { message: Message }): VNode {
  const { address } = useSession();
  return (
    <RowLink href={address.with({ story: m.seq })}>
      <span class="from">
        <strong class="clip" title={channelId(m.channel)}>
          <Text of={channelName(m.channel)} />
        </strong>
        <span class="line dim small">
          <Text of={m.author_name || m.author_id} class="clip" />
        </span>
      </span>
      <div class="what">
        <Words of={m.text || "(no text)"} class="clip" />
        <Text of={m.why} class={`clip small ${m.outcome === "parked" ? "bad" : "dim"}`} />
      </div>
      <span class="fate">
        <Pill of={m.outcome} />
        <time class="dim small">{when(m.admitted)}</time>
      </span>
    </RowLink>
  );
}

/** Says how far back a search has looked, and leads on from there. */
function Reach({ found, last }: { found: Found; last: Message | undefined }): VNode {
  const { address } = useSession();
  if (!isFinished(found)) return <p class="foot">Searched back to {when(found.reached)}, and going on…</p>;
  if (found.next === 0 || !last)
    return <p class="foot">{found.reached && `Looked at every message back to ${when(found.reached)}.`}</p>;
  return (
    <p class="foot">
      <a href={address.with({ before: last.seq })}>Older messages</a>
    </p>
  );
}
