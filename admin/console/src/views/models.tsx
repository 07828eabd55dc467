// Each model's health, with the turns that wait for it.

import type { VNode } from "preact";
import { link } from "../address";
import { channelName, count, when } from "../format";
import { List } from "../list";
import { Card, Pill, Text } from "../parts";
import { useRead } from "../poll";
import { useSession } from "../session";
import type { Model, OpenTurn } from "../types";
import { Retry } from "./parked";

const mostNamed = 8;

export function Models(): VNode {
  const { models } = useSession().status;
  const turns = useRead<OpenTurn[]>("turns").data ?? [];
  const waitingFor = (m: Model) => turns.filter((t) => t.for_model && m.agents?.includes(t.agent));
  return (
    <Card id="models" title="Models" tools={models.some((m) => m.state !== "ok") && <Retry />}>
      <List
        of={{ data: models }}
        keyOf={(m) => `${m.name} ${m.agents}`}
        empty="No models."
        row={(m) => <ModelRow model={m} waiting={waitingFor(m)} />}
      />
    </Card>
  );
}

function ModelRow({ model: m, waiting }: { model: Model; waiting: OpenTurn[] }): VNode {
  return (
    <div class="row">
      <span class="line">
        <Text of={m.name} class="clip strong" />
        <Text of={m.agents?.join(", ")} class="clip dim small" />
        <span class="end">
          <Pill of={m.state} />
        </span>
      </span>
      {m.cause && (
        <p class="small">
          <Text of={m.cause} class="bad" />
          {m.until && <span class="clip dim">Next try at {when(m.until)}</span>}
        </p>
      )}
      {waiting.length > 0 && (
        <p class="line wrap small">
          <span class="warn">{count(waiting.length, "turn")} waiting:</span>
          {waiting.slice(0, mostNamed).map((t) => (
            <a key={t.id} href={link("conversations", { id: t.conversation })}>
              <Text of={channelName(t.channel)} />
            </a>
          ))}
          {waiting.length > mostNamed && <a href={link("host")}>and more</a>}
        </p>
      )}
    </div>
  );
}
