// A list that follows its data, but moves no row while someone is using it.

import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Empty, hasSelection, Text } from "./parts";
import type { Polled } from "./poll";

/** How long rows stay in place after the pointer has last moved over them. */
const aimMs = 4000;

type Props<T> = {
  of: Polled<T[]>;
  keyOf: (item: T) => string | number;
  empty: string;
  /**
   * An item that leaves the data is settled, and not merely on a later page. Its row is greyed out, and stays for as long as
   * the pointer does, so that no other row's button comes under that.
   */
  settles?: boolean;
  row: (item: T) => ComponentChildren;
  footer?: (last: T | undefined) => ComponentChildren;
};

/** Brings rows up to date in their old order, and adds only those that follow the last. */
function inPlace<T>(rows: T[], items: T[], keyOf: Props<T>["keyOf"]): T[] {
  const latest = new Map(items.map((item) => [keyOf(item), item]));
  const keys = rows.map(keyOf);
  const end = items.findIndex((item) => keyOf(item) === keys.at(-1));
  const added = end < 0 ? [] : items.slice(end + 1).filter((item) => !keys.includes(keyOf(item)));
  return [...rows.map((row) => latest.get(keyOf(row)) ?? row), ...added];
}

export function List<T>({ of, keyOf, empty, settles, row, footer }: Props<T>): VNode {
  const box = useRef<HTMLDivElement>(null);
  const pointedAt = useRef(-aimMs);
  const [releases, setReleases] = useState(0);
  const shown = useRef({ rows: [] as T[], version: "" });

  const items = of.data ?? [];
  const version = `${releases} ${of.version}`;
  const element = box.current;
  const focused = document.activeElement;
  const hasFocus = element?.contains(focused) ?? false;
  const inUse =
    element !== null &&
    (element.scrollTop > 0 ||
      performance.now() - pointedAt.current < aimMs ||
      (settles && element.matches(":hover")) ||
      element.matches(":active, :has(:focus-visible)") ||
      hasSelection(element));
  const held = inUse && shown.current.version === version && shown.current.rows.length > 0;
  const rows = held ? inPlace(shown.current.rows, items, keyOf) : items;
  shown.current = { rows, version };

  // A browser takes the focus from a row that is moved.
  useLayoutEffect(() => {
    if (hasFocus && focused instanceof HTMLElement && document.activeElement !== focused) focused.focus({ preventScroll: true });
  });

  const present = new Set(items.map(keyOf));
  const listed = new Set(rows.map(keyOf));
  const fresh = items.filter((item) => !listed.has(keyOf(item))).length;
  const behind = fresh > 0 || rows.length > items.length || [...present][0] !== [...listed][0];
  const point = () => {
    pointedAt.current = performance.now();
  };
  const release = () => {
    setReleases(releases + 1);
    box.current?.scrollTo(0, 0);
  };
  return (
    <div class="pane">
      {behind && (
        <button type="button" class="primary float top" onClick={release}>
          {fresh > 0 ? `${fresh}${fresh >= 100 ? "+" : ""} new` : "Show the latest"}
        </button>
      )}
      <div class="scroll" ref={box} onPointerMove={point} onPointerDown={point}>
        <ul class="list">
          {rows.map((item) => (
            <li key={keyOf(item)} inert={settles && !present.has(keyOf(item))}>
              {row(item)}
            </li>
          ))}
        </ul>
        {of.error && (
          <Empty>
            <Text of={of.error} class="bad" />
          </Empty>
        )}
        {of.data && rows.length === 0 && empty && <Empty>{empty}</Empty>}
        {footer?.(rows.at(-1))}
      </div>
    </div>
  );
}
