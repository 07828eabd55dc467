// Views read the store again and again, so what they show has no gap after a restart, and is the same on every node.

import { useEffect, useRef, useState } from "preact/hooks";
import { type Api, type Params, Refusal } from "./api";
import { useSession } from "./session";

const gapMs = 1000;
const longestGapMs = 10_000;

/** Runs a task until the signal ends it, but not in a hidden tab. A task that keeps the host busy runs less often. */
export async function repeat(signal: AbortSignal, task: () => Promise<void>, slowdown = 3): Promise<void> {
  for (let first = true; !signal.aborted; first = false) {
    const start = performance.now();
    if (first || !document.hidden) await task();
    const gap = Math.min(longestGapMs, Math.max(gapMs, slowdown * (performance.now() - start)));
    await new Promise((resolve) => setTimeout(resolve, gap));
  }
}

/** Reads a view's data. It may build on what it read last time, and may show a part before it has all. */
export type Load<T> = (api: Api, known: T | undefined, show: (part: T) => void) => Promise<T>;

/** The data stays until that for a new key has come. Its version changes when nothing of the old data may be kept. */
export type Polled<T> = { data?: T; error?: string; version?: string };

export function usePoll<T>(key: string, load: Load<T>): Polled<T> {
  const { api, status, changes } = useSession();
  const version = [key, changes, status.started, status.rewrites].join();
  const [polled, setPolled] = useState<Polled<T>>({});
  const latest = useRef(load);
  latest.current = load;
  useEffect(() => {
    const stop = new AbortController();
    let known: T | undefined;
    const show = (next: Polled<T>) => stop.signal.aborted || setPolled(next);
    repeat(stop.signal, async () => {
      try {
        known = await latest.current(api.until(stop.signal), known, (data) => show({ data, version }));
        show({ data: known, version });
      } catch (error) {
        if (error instanceof Refusal && error.status < 500) show({ error: error.message });
        // Otherwise the host is away, which the page says once, above the data that stands.
      }
    });
    return () => stop.abort();
  }, [api, version]);
  return polled;
}

export function useRead<T>(route: string, params: Params = {}): Polled<T> {
  return usePoll(JSON.stringify([route, params]), (api) => api.get<T>(route, params));
}
