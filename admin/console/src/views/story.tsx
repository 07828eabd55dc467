// What became of a message. It opens over any view, for the parameter story (its number) or explain (its id).

import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { FeedbackLine } from "../action";
import { link, replace } from "../address";
import { channelId, when } from "../format";
import { Empty, type Fact, Facts, Pill, Text, Words } from "../parts";
import { usePoll } from "../poll";
import { useSession } from "../session";
import type { Decision, Delivery, Story } from "../types";
import { Retry } from "./parked";

export function StoryDialog({ lost }: { lost: string }): VNode {
  const { address } = useSession();
  const [seq, id] = [address.get("story"), address.get("explain")];
  const open = Boolean(seq || id);
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => (open ? dialog.current?.showModal() : dialog.current?.close()), [open]);
  const close = () => open && replace(address.with({ story: "", explain: "" }));
  return (
    <dialog id="story" class="card" ref={dialog} closedby="any" aria-label="What became of it" onClose={close}>
      <div class="head">
        <h2>What became of it</h2>
        <button type="button" onClick={close}>
          Close
        </button>
      </div>
      {lost && <p class="row bad">{lost}</p>}
      {open && <Stories key={`${seq} ${id}`} seq={seq} id={id} />}
      {open && <FeedbackLine />}
    </dialog>
  );
}

function Stories({ seq, id }: { seq: string; id: string }): VNode {
  const { data, error } = usePoll<Story[]>("", async (api) =>
    seq ? [await api.get("story", { seq })] : api.get("explain", { id }),
  );
  return (
    <div class="scroll">
      {data?.map((story) => (
        <article key={`${story.admitted} ${channelId(story.channel)}`}>
          <p class="row line">
            <Pill of={story.outcome} />
            <Text of={story.why} />
          </p>
          <Facts of={facts(story)} />
        </article>
      ))}
      {data?.some((story) => story.outcome === "parked") && (
        <p class="row">
          <Retry />
        </p>
      )}
      {data?.length === 0 && <Empty>No message has this id: its server never sent it, or it has been erased.</Empty>}
      {error && <Empty>{error}</Empty>}
    </div>
  );
}

const joined = (...parts: (string | undefined)[]): string => parts.filter(Boolean).join(": ");

/** A name, and beside it the id that commands take. */
function named(name: string | undefined, id: string | undefined): VNode | undefined {
  if (!name && !id) return undefined;
  return (
    <>
      <Text of={name} /> <Text of={id} class="dim" />
    </>
  );
}

function facts(s: Story): Fact[] {
  return [
    ["message", s.message_id],
    ["admitted", when(s.admitted)],
    ["channel", named(s.channel.label, channelId(s.channel))],
    ["thread", s.thread],
    ["from", named(s.author_name, s.author_id)],
    ["text", s.text && <Words of={s.text} />],
    ...s.decisions.flatMap(decisionFacts),
    ...s.deliveries.flatMap(deliveryFacts),
    ...(s.approvals ?? []).map((a): Fact => ["approval", `${a.id}, for ${a.tool}: ${a.state}${a.by ? `, by ${a.by}` : ""}`]),
    ...s.replies.flatMap((r): Fact[] => [
      [`reply, ${r.state}`, <Words key="text" of={r.text} />],
      ["error", r.error && <Text of={r.error} class="bad" />],
    ]),
    ...(s.moves ?? []).map((m): Fact => [m.kind, `${when(m.time)}: ${m.by} ${m.returned ? "brought it back" : "took it out"}`]),
  ];
}

function decisionFacts(d: Decision): Fact[] {
  return [
    ["policy", `${d.policy.name} (${d.policy.file})`],
    ["decision", d.actions.join("; ")],
    ["reason", d.reason && <Text of={d.reason} class="strong" />],
    ["fault", d.fault && <Text of={d.fault} class="bad" />],
  ];
}

function deliveryFacts(d: Delivery): Fact[] {
  const verdict = d.woke ? "let the wake through" : "refused the wake";
  const gate = d.asked ? verdict : "the policy asked for no turn";
  const conversation = (
    <a href={link("conversations", { id: d.conversation })}>
      {d.conversation}, of <Text of={d.agent} />: {d.state.replaceAll("_", " ")}
    </a>
  );
  return [
    ["conversation", conversation],
    d.steered ? ["steering", "it joined its author's running turn"] : ["gate", joined(gate, d.gate)],
    ["turn", joined(d.turn?.outcome, d.turn?.detail)],
    ["handover", d.handover && joined(`from ${d.handover.from} to ${d.handover.to}`, d.handover.outcome)],
    ["note", d.handover?.note && <Words of={d.handover.note} />],
  ];
}
