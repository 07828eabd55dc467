// How each thing that the API reports is shown. Every string from the host becomes a text node, and none is markup.

/**
 * @typedef {{server: string, id: string, label?: string}} Channel
 * @typedef {{name: string, version: string, file: string}} Policy
 * @typedef {{id: string, state: string, pid?: number, url?: string, software?: string, legacy: boolean, channels: number,
 *   tools: string[], grant: string[], denied?: string[], warnings?: string[], last_error?: string, stderr?: string[]}} Server
 * @typedef {{state: string, hold?: string, started: string, policy: Policy, servers: Server[], conversations: number,
 *   backlog: number, turns: number, unsent: number, parked: number, tokens_today: number, budget_spent?: boolean}} Status
 * @typedef {{id: number, agent: string, scope: string, live: boolean, busy: boolean, turns: number, unread: number,
 *   channels: ?Channel[], last_delivery: string}} Conversation
 * @typedef {{id: number, kind: string, time: string, author?: string, text: string, hidden?: boolean,
 *   message: {calls?: {name: string, input: object}[]}}} Entry
 * @typedef {{id: number, kind: string, time: string, cause: string, channel: Channel, message_id?: string, text: string}} Parked
 * @typedef {{kind: string, time: string, server?: string, channel?: string, message_id?: string, author_name?: string,
 *   timer?: string, text?: string, outcome?: string, reason?: string, error?: string}} Trace
 * @typedef {{conversation: number, agent: string, asked: boolean, woke: boolean, gate?: string,
 *   turn?: {outcome: string, detail?: string}}} Delivery
 * @typedef {{outcome: string, why: string, channel: Channel, author_name?: string, text: string, admitted: string,
 *   decisions: ?{policy: Policy, actions: ?string[], reason: string, fault?: string}[], deliveries: ?Delivery[],
 *   replies: ?{state: string, text: string, error?: string}[]}} Story
 * @typedef {Node | string | false | undefined} Child
 */

/** @type {(selector: string, ...children: Child[]) => HTMLElement} makes an element, such as "p.dim.small" */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.className = classes.join(" ");
  element.append(...children.filter(child => child !== false && child !== undefined));
  return element;
}

/** @type {(onClick: (() => void) | undefined, ...children: Child[]) => HTMLElement} */
function row(onClick, ...children) {
  const element = el(onClick ? "button.row" : "div.row", ...children);
  element.onclick = onClick ?? null;
  return element;
}

const tones = {
  good: ["running", "connected", "routed", "replied", "live"],
  warn: ["quiesced", "connecting", "stopping", "busy", "pending", "skipped", "wake delayed", "wake refused"],
  bad: ["retrying", "needs-login", "parked", "policy faulted", "spawn failed", "offline"],
};

/** @type {(state: string) => HTMLElement} */
function pill(state) {
  const word = state.replaceAll("_", " ");
  return el(`span.pill.${Object.entries(tones).find(([, words]) => words.includes(word))?.[0] ?? "dim"}`, word);
}

/** @type {(pairs: [string, Child][]) => HTMLElement} lists those that have a value */
function facts(pairs) {
  return el("dl.facts", ...pairs.filter(([, value]) => value).flatMap(([name, value]) => [el("dt", name), el("dd", value)]));
}

/** @type {(n: number, noun: string) => string} */
const count = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

/** @type {(server?: string, channel?: string) => string} */
const place = (server, channel) => [server, channel].filter(Boolean).join("/");

/** @type {(time: string) => string} gives a time of today by the clock, and any other with its date */
function when(time) {
  const date = new Date(time), clock = date.toLocaleTimeString([], { hourCycle: "h23" });
  if (date.getTime() <= 0) return "";
  return date.toDateString() === new Date().toDateString() ? clock : `${date.toLocaleDateString()} ${clock}`;
}

/** @type {(s: Status) => HTMLElement[]} */
function summaryView(s) {
  const about = `since ${when(s.started)} · policy ${s.policy.name || s.policy.file} ${s.policy.version}`;
  return [pill(s.state), s.hold ? el("span.warn.clip", `Routing is held: ${s.hold}`) : el("span.dim.small.clip", about)];
}

/** @type {(s: Status) => HTMLElement[]} */
function figuresView(s) {
  /** @type {(name: string, n: number, bad?: boolean) => HTMLElement} */
  const figure = (name, n, bad) => el("div.card", el("dt", name), el(bad ? "dd.bad" : "dd", n.toLocaleString()));
  return [
    figure("Conversations", s.conversations), figure("To route", s.backlog), figure("In a turn", s.turns),
    figure("To deliver", s.unsent), figure("Parked", s.parked, s.parked > 0),
    figure(s.budget_spent ? "Tokens today: budget spent" : "Tokens today", s.tokens_today, s.budget_spent),
  ];
}

/** @type {(s: Server, opened: Set<string>) => HTMLElement} opened remembers which servers show their details */
function serverView(s, opened) {
  const about = s.state !== "connected" && s.last_error
    ? el("span.bad.small.clip", s.last_error)
    : el("span.dim.small.clip", `${count(s.channels, "channel")} · ${count(s.tools.length, "tool")}${s.legacy ? " · legacy" : ""}`);
  const details = el("details",
    el("summary.row", el("span.line", el("strong.clip", s.id), el("span.end", pill(s.state))), about),
    facts([
      ["software", s.software], ["address", s.url], ["process", s.pid?.toString()], ["grant", s.grant.join(", ")],
      ["denied", s.denied?.join(", ")], ["tools", s.tools.join(", ")], ["warnings", s.warnings?.join("\n")],
      ["last error", s.last_error], ["stderr", s.stderr && el("pre", s.stderr.join("\n"))],
    ]));
  details.toggleAttribute("open", opened.has(s.id));
  details.ontoggle = () => details.hasAttribute("open") ? opened.add(s.id) : opened.delete(s.id);
  return el("li", details);
}

/** @type {(c: Conversation) => string} */
function conversationName(c) {
  const [first, ...others] = c.channels ?? [];
  if (!first) return `${c.agent}'s ${c.scope}`;
  return place(first.server, first.id) + (others.length ? ` and ${others.length} more` : "");
}

/** @type {(c: Conversation, chosen: boolean, choose: () => void) => HTMLElement} */
function conversationView(c, chosen, choose) {
  const about = `#${c.id} · ${c.agent} · ${count(c.turns, "turn")}${c.unread ? ` · ${c.unread} unread` : ""}`;
  const button = row(choose,
    el("span.line", el("strong.clip", conversationName(c)), el("span.end", pill(c.busy ? "busy" : c.live ? "live" : "stopped"))),
    el("span.line.dim.small", el("span.clip", about), el("span.end", when(c.last_delivery))));
  button.ariaCurrent = String(chosen);
  return el("li", button);
}

/** @type {(e: Entry) => HTMLElement} */
function entryView(e) {
  const spoken = e.kind === "message" || e.kind === "assistant";
  return el(e.kind === "assistant" ? "li.assistant" : "li",
    el("span.line.small",
      el(spoken ? "strong" : "span.dim", spoken && e.author || e.kind), el("span.dim", when(e.time)),
      e.hidden && el("span.bad", "refused by the provider, and left out of requests")),
    e.text !== "" && el(spoken ? "p" : "pre", e.text),
    ...(e.message.calls ?? []).map(call => el("pre", el("span.warn", call.name), " ", JSON.stringify(call.input))));
}

/** @type {(p: Parked, explain?: () => void) => HTMLElement} */
function parkedView(p, explain) {
  return el("li", row(explain,
    el("span.line", el("strong.clip", place(p.channel.server, p.channel.id)), el("span.end.dim.small", `${p.kind} · ${when(p.time)}`)),
    el("span.clip", p.text), el("span.bad.small", p.cause)));
}

/** @type {(e: Trace, explain?: () => void) => HTMLElement} */
function decisionView(e, explain) {
  const who = e.timer ? `timer ${e.timer}` : e.author_name;
  const why = e.error || e.reason;
  return el("li", row(explain,
    el("span.dim.small", when(e.time)), pill(e.kind),
    el("span.clip", el("strong", place(e.server, e.channel)), " ", el("span.dim", who)),
    el("span.clip", why && el(e.error ? "span.bad" : "span", why), e.outcome && el("span.dim", why && " → ", e.outcome))));
}

/** @type {(d: Delivery) => [string, Child][]} */
function deliveryFacts(d) {
  const gate = !d.asked ? "the policy asked for no turn" : d.woke ? "let the wake through" : "refused the wake";
  return [
    ["conversation", `${d.conversation}, of ${d.agent}`], ["gate", [gate, d.gate].filter(Boolean).join(": ")],
    ["turn", [d.turn?.outcome, d.turn?.detail].filter(Boolean).join(": ")],
  ];
}

/** @type {(s: Story) => HTMLElement} */
function storyView(s) {
  /** @type {[string, Child][]} */
  const steps = [
    ["admitted", `${when(s.admitted)} on ${place(s.channel.server, s.channel.id)}`], ["from", s.author_name], ["text", s.text],
  ];
  for (const d of s.decisions ?? []) {
    steps.push(["policy", `${d.policy.name} (${d.policy.file})`], ["decision", d.actions?.join("; ")],
      ["reason", d.reason && el("strong", d.reason)], ["fault", d.fault && el("span.bad", d.fault)]);
  }
  steps.push(...(s.deliveries ?? []).flatMap(deliveryFacts));
  for (const r of s.replies ?? []) {
    steps.push([`reply, ${r.state}`, r.text], ["error", r.error && el("span.bad", r.error)]);
  }
  return el("article", el("p.row", pill(s.outcome), " ", s.why), facts(steps));
}
