// What waits for a retry.

import type { VNode } from "preact";
import { Action } from "../action";
import type { Api } from "../api";
import { channelName, count, when } from "../format";
import { List } from "../list";
import { Card, RowLink, Text, Words } from "../parts";
import { useRead } from "../poll";
import { type Feedback, useSession } from "../session";
import type { Parked } from "../types";

const most = 200;

/** An item may be parked again a moment after its retry, so the feedback follows the status. */
async function retry(api: Api): Promise<Feedback["text"]> {
  const { retried } = await api.post<{ retried: number }>("retry");
  const done = retried > 0 ? `Retried ${count(retried, "item")}.` : "Asked each paused model again.";
  return ({ status }) => `${done} Parked now: ${status.parked || "nothing"}.`;
}

export function Retry(): VNode {
  return (
    <Action primary run={retry}>
      Retry all
    </Action>
  );
}

export function ParkedCard(): VNode {
  const { status } = useSession();
  const polled = useRead<Parked[]>("parked", { limit: most });
  return (
    <Card id="parked" title="Parked" tools={status.parked > 0 && <Retry />}>
      <List
        of={{ ...polled, data: polled.data?.toReversed() }}
        keyOf={(p) => p.id}
        settles
        empty="Nothing is parked."
        row={(p) => <ParkedRow item={p} />}
        footer={() => status.parked > most && <p class="foot">"ganglion parked" lists the older ones.</p>}
      />
    </Card>
  );
}

function ParkedRow({ item: p }: { item: Parked }): VNode {
  const { address } = useSession();
  const body = (
    <>
      <span class="line">
        <Text of={channelName(p.channel)} class="clip strong" />
        <span class="end dim small">
          {p.kind} · {when(p.time)}
        </span>
      </span>
      <Words of={p.text} class="clip" />
      <Text of={p.cause} class="bad small" />
    </>
  );
  return p.message_id ? <RowLink href={address.with({ explain: p.message_id })}>{body}</RowLink> : <div class="row">{body}</div>;
}
