// A conversation's entries, and after them what no turn has read.

import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { Action } from "../action";
import type { Api } from "../api";
import { count, exactJSON, when } from "../format";
import { loadHistory, mostEntries, readOlder } from "../history";
import { Empty, Pill, Text, Words } from "../parts";
import { usePoll } from "../poll";
import { isFollowing, useSteadyScroll } from "../scroll";
import { useSession } from "../session";
import type { Conversation, Entry } from "../types";

/** A message keeps its key when a turn reads it, and so its element, with any selection in it. */
function withKeys(entries: Entry[]): [string, Entry][] {
  const seen = new Map<string, number>();
  return entries.map((e) => {
    const name = e.seq ? `message ${e.seq}` : `entry ${e.id}`;
    seen.set(name, (seen.get(name) ?? 0) + 1);
    return [`${name} ${seen.get(name)}`, e];
  });
}

export function TranscriptPane({ conversation: c }: { conversation: Conversation }): VNode {
  const box = useRef<HTMLDivElement>(null);
  const oldest = useRef<number | undefined>(undefined); // the entry back to which the reader has been shown
  const asked = useRef<number | undefined>(undefined); // or has asked to be
  const { data } = usePoll(
    "",
    loadHistory(c.id, () => asked.current ?? (isFollowing(box.current) ? undefined : oldest.current)),
  );
  oldest.current = data?.entries[0]?.id;
  if (asked.current === oldest.current) asked.current = undefined;
  useSteadyScroll(box);

  const { entries = [], unread = [] } = data ?? {};
  const rows = withKeys([...entries, ...unread]);
  const [leftAt, setLeftAt] = useState<string>(); // the last row when the reader scrolled up
  const below = rows.length - 1 - rows.findIndex(([key]) => key === leftAt);
  const onScroll = () => setLeftAt(isFollowing(box.current) ? undefined : (leftAt ?? rows.at(-1)?.[0]));
  const toEnd = () => {
    getSelection()?.removeAllRanges();
    box.current?.scrollTo(0, box.current.scrollHeight);
    setLeftAt(undefined);
  };
  async function showOlder(api: Api): Promise<string> {
    asked.current = await readOlder(api, c.id, oldest.current);
    return "";
  }
  return (
    <div class="pane">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <div id="transcript" class="scroll" ref={box} tabIndex={0} onScroll={onScroll}>
        {data?.more && (
          <p class="foot">
            {entries.length < mostEntries ? (
              <Action run={showOlder}>Show older</Action>
            ) : (
              '"ganglion history" shows the older ones.'
            )}
          </p>
        )}
        <ol class="list">
          {rows.map(([key, e], place) => (
            <EntryRow key={key} entry={e} unread={place >= entries.length} />
          ))}
        </ol>
        {unread.length >= 100 && c.unread > unread.length && (
          <p class="foot">These are the latest of {count(c.unread, "unread message")}.</p>
        )}
        {data && rows.length === 0 && <Empty>Nothing has been said on this branch.</Empty>}
      </div>
      {leftAt && (
        <button type="button" class="primary float bottom" onClick={toEnd}>
          {below > 0 && below < rows.length ? `${below} more below` : "More below"} ↓
        </button>
      )}
    </div>
  );
}

function EntryRow({ entry: e, unread }: { entry: Entry; unread: boolean }): VNode {
  const { address } = useSession();
  const spoken = e.kind === "message" || e.kind === "assistant";
  const time = <time>{when(e.time)}</time>;
  return (
    <li class={`${e.kind}${unread ? " unread" : ""}`}>
      <span class="line small dim">
        <Text of={(spoken && e.author) || e.kind} class={spoken ? "clip speaker" : undefined} />
        {e.seq ? (
          <a href={address.with({ story: e.seq })} title="What became of it">
            {time}
          </a>
        ) : (
          time
        )}
        {unread && <Pill of="unread" />}
        {e.hidden && <span class="bad">left out of requests: hidden, or refused by the provider</span>}
      </span>
      {e.text && (spoken ? <Words of={e.text} /> : <pre>{e.text}</pre>)}
      {e.message.calls?.map((call) => (
        <pre key={call.id}>
          <Text of={call.name} class="warn" /> {exactJSON(call.input)}
        </pre>
      ))}
    </li>
  );
}
