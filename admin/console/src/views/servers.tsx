// Each server's state, which opens on its details.

import type { VNode } from "preact";
import { count } from "../format";
import { List } from "../list";
import { Card, Facts, Pill, Text } from "../parts";
import { useSession } from "../session";
import type { Server } from "../types";

const closedServer = ([id, why]: [string, string]): Server => ({
  id,
  state: "closed",
  last_error: why,
  legacy: false,
  channels: 0,
  tools: [],
  grant: [],
});

export function Servers(): VNode {
  const { servers, closed = {} } = useSession().status;
  const data = [...servers, ...Object.entries(closed).map(closedServer)];
  return (
    <Card id="servers" title="Servers">
      <List of={{ data }} keyOf={(s) => s.id} empty="No servers." row={(s) => <ServerRow server={s} />} />
    </Card>
  );
}

function ServerRow({ server: s }: { server: Server }): VNode {
  const problem = s.state !== "connected" && s.last_error;
  const about = `${count(s.channels, "channel")} · ${count(s.tools?.length ?? 0, "tool")}${s.legacy ? " · legacy" : ""}`;
  return (
    <details>
      <summary class="row">
        <span class="line">
          <Text of={s.id} class="clip strong" />
          <span class="end">
            <Pill of={s.state} />
          </span>
        </span>
        <Text of={problem || about} class={`clip small ${problem ? "bad" : "dim"}`} />
      </summary>
      <Facts
        of={[
          ["software", s.software],
          ["address", s.url],
          ["process", s.pid],
          ["grant", s.grant?.join(", ")],
          ["denied", s.denied?.join(", ")],
          ["tools", s.tools?.join(", ")],
          ["warnings", s.warnings?.join("\n")],
          ["last error", s.last_error],
          ["stderr", s.stderr && <pre>{s.stderr.join("\n")}</pre>],
        ]}
      />
    </details>
  );
}
