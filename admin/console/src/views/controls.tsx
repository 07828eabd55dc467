// Above a transcript: its branches, and what a token with control may do to it.

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Action } from "../action";
import type { Api } from "../api";
import { count, when } from "../format";
import { Pill, Text, Words } from "../parts";
import { useRead } from "../poll";
import { useSession } from "../session";
import type { Branch, Conversation, Move } from "../types";

export function Controls({ conversation: c }: { conversation: Conversation }): VNode {
  const { control } = useSession();
  const abort = (api: Api) => api.post("abort", { conversation: c.id }).then(() => `Aborted the turn of conversation ${c.id}.`);
  return (
    <div id="controls">
      <Branches of={c.id} />
      {control && c.busy && <Action run={abort}>Abort the turn</Action>}
      {control && !c.busy && c.live && c.turns > 0 && <Undo key={c.turns} of={c.id} />}
    </div>
  );
}

function Branches({ of }: { of: number }): VNode {
  const branches = useRead<Branch[]>("branches", { conversation: of }).data ?? [];
  const present = branches.find((b) => b.present);
  return (
    <details id="branches">
      <summary class="dim small">{present ? `Branch ${present.number} of ${branches.at(-1)?.number}` : "Branches"}</summary>
      <ul class="list scroll">
        {branches.map((b) => (
          <li key={b.number} class="row">
            <span class="line small">
              <strong>Branch {b.number}</strong>
              {b.present && <Pill of="present" />}
              <span class="dim">
                {b.from && `undone from ${b.from} · `}
                {when(b.created)}
              </span>
            </span>
            <Words of={b.last} class="clip" />
          </li>
        ))}
      </ul>
    </details>
  );
}

/** Says what an undo would take back, and then does it. */
function Undo({ of }: { of: number }): VNode {
  const [preview, setPreview] = useState<Move>();
  async function step(api: Api): Promise<string> {
    const move = await api.post<Move>("undo", { conversation: of, preview: !preview });
    setPreview(preview ? undefined : move);
    return preview ? `Took back the last turn. Conversation ${of} is on branch ${move.branch}.` : "";
  }
  const tools = preview?.tools?.join(", ");
  return (
    <p class="line wrap">
      {preview && (
        <span class="small" role="status">
          {count(preview.messages?.length ?? 0, "message")} will leave the context.{" "}
          {tools && <Text of={`What these tools did stays: ${tools}.`} class="warn" />}
        </span>
      )}
      <Action primary={preview !== undefined} run={step}>
        {preview ? "Undo it" : "Undo the last turn…"}
      </Action>
      {preview && (
        <button type="button" onClick={() => setPreview(undefined)}>
          Cancel
        </button>
      )}
    </p>
  );
}
