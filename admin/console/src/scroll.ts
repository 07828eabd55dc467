// The scrolling of a list that grows at its end.

import { useLayoutEffect } from "preact/hooks";
import { hasSelection } from "./parts";

const slackPx = 24;

/** Reports whether the reader is at the end, and has selected nothing that more rows would move. */
export function isFollowing(box: HTMLElement | null): boolean {
  return box === null || (box.scrollHeight - box.scrollTop - box.clientHeight < slackPx && !hasSelection(box));
}

/** Keeps a box at its end if it was there before this render, and otherwise keeps the row in view where it was. */
export function useSteadyScroll(ref: { current: HTMLElement | null }): void {
  const box = ref.current;
  const inUse = box?.matches(":active, :has(:focus-visible)") ?? false;
  const follows = isFollowing(box) && !inUse;
  const edge = box?.getBoundingClientRect().top ?? 0;
  const anchor = follows
    ? undefined
    : [...(box?.querySelectorAll("li") ?? [])].find((row) => row.getBoundingClientRect().bottom > edge);
  const top = anchor?.getBoundingClientRect().top ?? 0;
  useLayoutEffect(() => {
    const drawn = ref.current;
    if (!drawn) return;
    const shift = anchor?.isConnected ? anchor.getBoundingClientRect().top - top : 0;
    if (follows) drawn.scrollTop = drawn.scrollHeight;
    else if (shift !== 0) drawn.scrollTop += shift;
    else if (!isFollowing(drawn)) drawn.dispatchEvent(new Event("scroll")); // the end has moved out of view
  });
}
