// The conversations, and the one that the parameter id chooses.

import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { replace } from "../address";
import { channelId, conversationName, count, when } from "../format";
import { List } from "../list";
import { Card, Empty, Filter, Pill, RowLink, Text } from "../parts";
import { useRead } from "../poll";
import { useSession } from "../session";
import type { Conversation } from "../types";
import { Controls } from "./controls";
import { TranscriptPane } from "./transcript";

const [few, most] = [100, 1000];

function stateOf(c: Conversation): string {
  if (c.busy) return "busy";
  return c.live ? "live" : "stopped";
}

export function Conversations(): VNode {
  const id = useSession().address.get("id");
  return (
    <>
      <Directory />
      {id ? (
        <Chosen key={id} id={id} />
      ) : (
        <Card id="unchosen" title="Transcript">
          <Empty>Choose a conversation.</Empty>
        </Card>
      )}
    </>
  );
}

function Directory(): VNode {
  const { address } = useSession();
  const [limit, setLimit] = useState(few);
  const stopped = address.get("stopped") !== "";
  const polled = useRead<Conversation[]>("conversations/search", { text: address.get("text"), stopped, limit });
  const stoppedToo = (
    <label class="dim">
      <input type="checkbox" checked={stopped} onChange={() => replace(address.with({ stopped: stopped ? "" : "yes" }))} />{" "}
      stopped too
    </label>
  );
  const more = (
    <button type="button" onClick={() => setLimit(most)}>
      Show more
    </button>
  );
  return (
    <Card id="directory" title="Conversations" tools={stoppedToo}>
      <search class="filters">
        <Filter name="text" label="Channel, agent or number" />
      </search>
      <List
        key={`${stopped} ${address.get("text")}`}
        of={polled}
        keyOf={(c) => c.id}
        empty="No conversation matches."
        row={(c) => <ConversationRow conversation={c} />}
        footer={() => polled.data?.length === limit && <p class="foot">{limit < most ? more : "Search to find the others."}</p>}
      />
    </Card>
  );
}

function ConversationRow({ conversation: c }: { conversation: Conversation }): VNode {
  const { address } = useSession();
  return (
    <RowLink href={address.with({ id: c.id })} current={address.get("id") === String(c.id)}>
      <span class="line">
        <Text of={conversationName(c)} class="clip strong" />
        <span class="end">
          <Pill of={stateOf(c)} />
        </span>
      </span>
      <span class="line dim small">
        <span class="clip">
          #{c.id} · <Text of={c.agent} /> · {count(c.turns, "turn")}
          {c.unread > 0 && ` · ${c.unread.toLocaleString()} unread`}
        </span>
        <time class="end">{when(c.last_delivery)}</time>
      </span>
    </RowLink>
  );
}

function Chosen({ id }: { id: string }): VNode {
  const { address } = useSession();
  const { data, error } = useRead<Conversation[]>("conversations", { id });
  const c = data?.find((found) => String(found.id) === id);

  // On a narrow screen this takes the place of the list, and so must take the focus.
  const back = useRef<HTMLAnchorElement>(null);
  useEffect(() => back.current?.focus(), []);
  const title = (
    <>
      <a class="back" ref={back} href={address.with({ id: "" })} aria-label="All conversations">
        ←
      </a>
      <Text of={c ? conversationName(c) : "Transcript"} class="clip" />
      {c && <Text of={[`#${c.id}`, c.agent, ...c.channels.slice(0, 1).map(channelId)].join(" · ")} class="clip dim" />}
    </>
  );
  return (
    <Card id="chosen" title={title} tools={c && <Pill of={stateOf(c)} />}>
      {c && <Controls conversation={c} />}
      {c && <TranscriptPane conversation={c} />}
      {!c && (data || error) && <Empty>There is no such conversation. It may have been forgotten, or have expired.</Empty>}
    </Card>
  );
}
