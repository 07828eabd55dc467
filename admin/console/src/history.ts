// Reading a transcript: its newest page, and as much before that as its reader has in view.

import type { Api } from "./api";
import type { Load } from "./poll";
import type { Transcript } from "./types";

export const mostEntries = 3000;
const [page, largestPage] = [100, 1000];

export type History = Transcript & { more: boolean };

/** Loads the newest entries, or all of them from the one whose id keepFrom returns. */
export function loadHistory(conversation: number, keepFrom: () => number | undefined): Load<History> {
  return async (api, known) => {
    const limit = known && known.unread.length >= page ? largestPage : page;
    let { entries, unread } = await api.get<Transcript>("transcript", { conversation, limit });
    let more = entries.length === limit;
    const from = keepFrom() ?? entries.at(-page)?.id ?? 0;
    for (let first = entries[0]; more && first && first.id > from && entries.length < mostEntries; first = entries[0]) {
      const before = first.id;
      const overlap = known?.entries.findIndex((e) => e.id === before) ?? -1;
      if (known && overlap > 0) {
        entries = [...known.entries.slice(0, overlap), ...entries];
        more = known.more;
      } else {
        const older = await api.get<Transcript>("transcript", { conversation, before, limit: largestPage });
        entries = [...older.entries, ...entries];
        more = older.entries.length === largestPage;
      }
    }
    // An undo may have taken back all that the reader had in view.
    const kept = entries.filter((e, place) => e.id >= from || place >= entries.length - page).slice(-mostEntries);
    return { entries: kept, unread, more: more || kept.length < entries.length };
  };
}

/** Returns the id with which the page before an entry begins. */
export async function readOlder(api: Api, conversation: number, before = 0): Promise<number | undefined> {
  return (await api.get<Transcript>("transcript", { conversation, before, limit: page })).entries[0]?.id;
}
