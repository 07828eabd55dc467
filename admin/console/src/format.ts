// Numbers, times and names as words.

import type { Channel, Conversation } from "./types";

export const count = (n: number, noun: string): string => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

/** Gives a time of today by the clock, any other with its date, and nothing for Go's zero time. */
export function when(time: string | number | undefined): string {
  const date = new Date(time ?? 0);
  if (date.getTime() <= 0) return "";
  const clock = date.toLocaleTimeString([], { hourCycle: "h23" });
  return date.toDateString() === new Date().toDateString() ? clock : `${date.toLocaleDateString()} ${clock}`;
}

export const channelId = (c: Channel): string => (c.id ? `${c.server}/${c.id}` : c.server);

export const channelName = (c: Channel): string => c.label || channelId(c);

export function conversationName({ channels: [first, ...others], agent, scope }: Conversation): string {
  if (!first) return `${agent}'s ${scope}`;
  return channelName(first) + (others.length > 0 ? ` +${others.length}` : "");
}

/** Gives a tool's arguments as JSON in which no character is invisible or can reorder the others. */
export function exactJSON(input: unknown, indent?: number): string {
  const spell = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(input, null, indent).replace(/[\p{Cf}\p{Zl}\p{Zp}]/gu, (c) => c.split("").map(spell).join(""));
}
