// A search for messages. The host looks through a bounded part of its store for each request, so the page asks on.

import type { Params } from "./api";
import type { Load } from "./poll";
import type { Found } from "./types";

export const pageSize = 100;

export const isFinished = (found: Found): boolean => found.next === 0 || found.messages.length >= pageSize;

/** Searches until it has a page or has seen all. When it runs again, it reads only as far as it must to meet what it knows. */
export function searchMessages(filter: Params): Load<Found> {
  return async (api, known, show) => {
    let found = await api.get<Found>("messages", { ...filter, limit: pageSize });
    while (!isFinished(found)) {
      const { from, next, messages } = found;
      if (!known) show(found);
      const older =
        known && known.next < next && next <= known.from
          ? known
          : await api.get<Found>("messages", { ...filter, before: next, limit: pageSize - messages.length });
      found = { ...older, from, messages: [...messages, ...older.messages.filter((m) => m.seq < next)] };
    }
    const last = found.messages[pageSize - 1];
    if (!last || found.messages.length === pageSize) return found;
    return { from: found.from, next: last.seq, reached: last.admitted, messages: found.messages.slice(0, pageSize) };
  };
}
