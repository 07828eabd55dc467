// The host itself: its models, turns, servers, schedules and nodes.

import type { VNode } from "preact";
import { link } from "../address";
import { channelName, when } from "../format";
import { List } from "../list";
import { Card, Facts, Pill, RowLink, Text, Words } from "../parts";
import { useRead } from "../poll";
import { useSession } from "../session";
import type { ClusterNode, OpenTurn, Schedule } from "../types";
import { Models } from "./models";
import { Servers } from "./servers";

export function Host(): VNode {
  const { status, control } = useSession();
  const { policy, nodes, schedules = [] } = status;
  const turns = useRead<OpenTurn[]>("turns");
  return (
    <>
      <div class="column">
        <Card id="about" title="Host">
          <Facts
            of={[
              ["state", status.state],
              ["since", when(status.started)],
              ["policy", policy.file && `${policy.name} ${policy.version} (${policy.file})`],
              ["store", status.store],
              ["routing is held", status.hold],
              ["warnings", status.warnings?.join("\n")],
              ["this token may", control ? "read, retry, approve, deny, pair, abort and undo" : "read and retry"],
            ]}
          />
        </Card>
        {nodes && (
          <Card id="nodes" title="Nodes">
            <List of={{ data: nodes }} keyOf={(n) => n.name} empty="No nodes." row={nodeRow} />
          </Card>
        )}
        <Servers />
      </div>
      <div class="column">
        <Models />
        <Card id="turns" title="Turns under way">
          <List of={turns} keyOf={(t) => t.id} empty="No turn is under way." row={turnRow} />
        </Card>
      </div>
      <Card id="schedules" title="Schedules">
        <List of={{ data: schedules }} keyOf={(s) => s.name} empty="No schedules." row={scheduleRow} />
      </Card>
    </>
  );
}

function nodeRow(n: ClusterNode): VNode {
  const differs = n.config_differs?.join(", ");
  return (
    <div class="row">
      <span class="line">
        <Text of={n.name} class="clip strong" />
        <span class="end">
          <Pill of={n.state} />
        </span>
      </span>
      <Text of={`${n.version} · seen ${when(n.seen)}`} class="clip dim small" />
      {differs && <Text of={`Its configuration differs in: ${differs}`} class="warn small" />}
    </div>
  );
}

function turnRow(t: OpenTurn): VNode {
  return (
    <RowLink href={link("conversations", { id: t.conversation })}>
      <span class="line">
        <Text of={channelName(t.channel)} class="clip strong" />
        <Text of={t.agent} class="clip dim small" />
        <span class="end dim small">since {when(t.started)}</span>
      </span>
      <Text of={t.waits ? `waits for ${t.waits}` : "running"} class={`small ${t.waits ? "warn" : "dim"}`} />
    </RowLink>
  );
}

function scheduleRow(s: Schedule): VNode {
  return (
    <div class="row">
      <span class="line">
        <Text of={s.name} class="clip strong" />
        <span class="end dim small">{when(s.next) ? `next ${when(s.next)}` : "no more times"}</span>
      </span>
      <p class="dim small">
        <code>{s.cron}</code> on <Text of={s.channel || "the trunk"} />
      </p>
      <Words of={s.text} />
    </div>
  );
}
