// What waits for a person: calls to approve, strangers to pair, and what is parked.

import type { VNode } from "preact";
import { Action } from "../action";
import { link } from "../address";
import type { Api } from "../api";
import { channelName, count, exactJSON, when } from "../format";
import { List } from "../list";
import { Card, Filter, Pill, Text } from "../parts";
import { useRead } from "../poll";
import { useSession } from "../session";
import type { Approval, Person } from "../types";
import { ParkedCard } from "./parked";

const most = 200;

export function Waiting(): VNode {
  return (
    <>
      <Approvals />
      <People />
      <ParkedCard />
    </>
  );
}

function ReadOnly(): VNode | false {
  return !useSession().control && <span class="dim small">Needs console.control</span>;
}

function Approvals(): VNode {
  const { status } = useSession();
  return (
    <Card id="approvals" title="Calls to approve" tools={<ReadOnly />}>
      <List
        of={useRead<Approval[]>("approvals", { limit: most })}
        keyOf={(a) => a.id}
        settles
        empty="No call waits."
        row={(a) => <ApprovalRow call={a} />}
        footer={() => status.approvals > most && <p class="foot">"ganglion approvals" lists those that expire later.</p>}
      />
    </Card>
  );
}

function ApprovalRow({ call: a }: { call: Approval }): VNode {
  const { control } = useSession();
  const settle = (route: string, done: string) => (api: Api) =>
    api.post(route, { id: a.id }).then(() => `${done} ${a.id}, a call of ${a.tool}.`);
  return (
    <div class="row">
      <span class="line">
        <Text of={a.tool} class="strong" />
        <code class="end dim">{a.id}</code>
      </span>
      <p class="dim small">
        <Text of={a.agent} /> on{" "}
        <a href={link("conversations", { id: a.conversation })}>
          <Text of={channelName(a.channel)} />
        </a>
        {a.author_id && " for "}
        <Text of={a.author_id} /> · expires {when(a.expires)}
      </p>
      <pre class="whole">{exactJSON(a.input, 2)}</pre>
      {control && (
        <p class="buttons">
          <Action primary run={settle("approve", "Approved")}>
            Approve
          </Action>
          <Action run={settle("deny", "Denied")}>Deny</Action>
        </p>
      )}
    </div>
  );
}

function People(): VNode {
  const typed = useSession().address.get("person").trim().toLowerCase();
  const polled = useRead<Person[]>("people");
  const matching = polled.data?.filter((p) =>
    `${p.name ?? ""} ${p.server}/${p.id} ${p.code ?? ""}`.toLowerCase().includes(typed),
  );
  return (
    <Card id="people" title="People" tools={<ReadOnly />}>
      <search class="filters">
        <Filter name="person" label="Name, id or pairing code" />
      </search>
      <List
        of={{ ...polled, data: matching?.slice(0, most), version: polled.version + typed }}
        keyOf={(p) => `${p.server}/${p.id}`}
        empty={typed ? "No one matches." : "No one is paired, or waits to be."}
        row={(p) => <PersonRow person={p} />}
        footer={() => matching && matching.length > most && <p class="foot">Search to find the others.</p>}
      />
    </Card>
  );
}

function PersonRow({ person: p }: { person: Person }): VNode {
  const { control } = useSession();
  const who = `${p.server}/${p.id}`;
  const pair = (admin: boolean) => (api: Api) =>
    api.post("pair", { who, admin }).then(() => `Paired ${who}${admin ? " as an admin" : ""}.`);
  const standing = p.admin ? "admin" : "paired";
  return (
    <div class="row">
      <span class="line">
        <Text of={p.name || p.id} class="clip strong" />
        <span class="end">
          <Pill of={p.paired ? standing : "waits"} />
        </span>
      </span>
      <p class="dim small">
        <Text of={who} /> · {when(p.since)}
        {!p.paired && ` · ${count(p.waiting ?? 0, "message")} · code ${p.code ?? "not yet sent"}`}
      </p>
      {control && !p.paired && (
        <p class="buttons">
          <Action primary run={pair(false)}>
            Pair
          </Action>
          <Action run={pair(true)}>Pair as admin</Action>
        </p>
      )}
    </div>
  );
}
