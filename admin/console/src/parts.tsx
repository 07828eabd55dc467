// The small pieces that views are made of. A string from the host always becomes a text node, and never markup.

import { type ComponentChildren, Fragment, type VNode } from "preact";
import { replace } from "./address";
import { useSession } from "./session";

type Children = { children?: ComponentChildren };

/** Text within a line. It has its own direction, and loses the characters with which it could turn its neighbours. */
export function Text({ of, class: style }: { of: string | undefined; class?: string }): VNode {
  return <bdi class={style}>{of?.replace(/[\u202a-\u202e\u2066-\u2069\u2029]/g, "")}</bdi>;
}

/** Someone's words, in a block of their own, in which each paragraph has its own direction. */
export function Words({ of, class: style = "" }: { of: string; class?: string }): VNode {
  return (
    <p dir="auto" class={`words ${style}`}>
      {of}
    </p>
  );
}

const tones = {
  good: ["running", "connected", "replied", "live", "ok", "leading", "following", "present", "paired", "admin"],
  warn: [
    "quiesced",
    "connecting",
    "starting",
    "stopping",
    "busy",
    "pending",
    "awaiting",
    "skipped",
    "resting",
    "unread",
    "waits",
  ],
  bad: ["retrying", "needs-login", "parked", "unavailable", "closed", "no answer"],
};

export function Pill({ of }: { of: string }): VNode {
  const tone = Object.entries(tones).find(([, words]) => words.includes(of))?.[0] ?? "dim";
  return <span class={`pill ${tone}`}>{of}</span>;
}

export function Card({
  id,
  title,
  tools,
  children,
}: { id: string; title: ComponentChildren; tools?: ComponentChildren } & Children): VNode {
  return (
    <section class="card" id={id}>
      <div class="head">
        <h2>{title}</h2>
        {tools}
      </div>
      {children}
    </section>
  );
}

export type Fact = [name: string, value: ComponentChildren];

/** Lists the facts that have a value. */
export function Facts({ of }: { of: Fact[] }): VNode {
  const fact = ([name, value]: Fact, place: number) =>
    value ? (
      <Fragment key={place}>
        <dt>{name}</dt>
        <dd>{typeof value === "string" ? <Text of={value} /> : value}</dd>
      </Fragment>
    ) : null;
  return <dl class="facts">{of.map(fact)}</dl>;
}

export function hasSelection(element: Element): boolean {
  const selection = getSelection();
  return selection !== null && !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(element);
}

/** A row that leads somewhere. To drag across it selects its text. */
export function RowLink({ href, current, children }: { href: string; current?: boolean } & Children): VNode {
  return (
    <a
      class="row"
      href={href}
      aria-current={current}
      draggable={false}
      onClick={(event) => event.detail > 0 && hasSelection(event.currentTarget) && event.preventDefault()}
    >
      {children}
    </a>
  );
}

/** A search field whose value is a parameter of the address. To type in it returns to the first page. */
export function Filter({ name, label }: { name: string; label: string }): VNode {
  const { address } = useSession();
  return (
    <input
      type="search"
      dir="auto"
      name={name}
      aria-label={label}
      placeholder={label}
      autocomplete="off"
      value={address.get(name)}
      onInput={(event) => replace(address.with({ [name]: event.currentTarget.value, before: "" }))}
    />
  );
}

export function Empty({ children }: Children): VNode {
  return <p class="empty">{children}</p>;
}
