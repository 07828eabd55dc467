// Tokens and cost by day.

import type { VNode } from "preact";
import { Card, Empty } from "../parts";
import { useRead } from "../poll";
import { useSession } from "../session";
import type { Usage } from "../types";

const dayMs = 86_400_000;
const spans = [7, 30, 90];
const kinds = ["input", "output", "cache_read", "cache_write"] as const;

type Series = (typeof kinds)[number] | "cost";
type Day = Required<Usage>;

const title = (series: Series): string => series.replace("_", " ");
const whole = (n: number): string => n.toLocaleString();
const money = (n: number): string => n.toLocaleString([], { minimumFractionDigits: 2, maximumFractionDigits: 4 });

/** Sums up each day from the first on, in UTC as the host counts them. A day with no requests is there too. */
function byDay(usage: Usage[], first: number, span: number): Day[] {
  return Array.from({ length: span }, (_, n) => {
    const day = new Date(first + n * dayMs).toISOString().slice(0, 10);
    const rows = usage.filter((u) => u.day === day);
    const sum = (field: Series | "requests") => rows.reduce((total, u) => total + (u[field] ?? 0), 0);
    return {
      day,
      requests: sum("requests"),
      input: sum("input"),
      output: sum("output"),
      cache_read: sum("cache_read"),
      cache_write: sum("cache_write"),
      cost: sum("cost"),
    };
  });
}

export function UsageView(): VNode {
  const { address } = useSession();
  const span = spans.find((n) => String(n) === address.get("days")) ?? 30;
  const first = (Math.floor(Date.now() / dayMs) - span + 1) * dayMs;
  const usage = useRead<Usage[]>("usage", { since: first / 1000 }).data ?? [];
  const days = byDay(usage, first, span);
  const priced = usage.some((u) => u.cost !== undefined);
  const choice = (
    <nav>
      {spans.map((n) => (
        <a key={n} href={address.with({ days: n })} aria-current={n === span ? "page" : undefined}>
          {n} days
        </a>
      ))}
    </nav>
  );
  return (
    <>
      <Card id="tokens" title="Tokens by day" tools={choice}>
        <Chart days={days} series={kinds} show={whole} />
      </Card>
      <Card id="cost" title="Cost by day">
        {priced ? (
          <Chart days={days} series={["cost"]} show={money} />
        ) : (
          <Empty>No model with a price was asked in this time.</Empty>
        )}
      </Card>
      <Card id="days" title="Days, in UTC">
        <Days days={days.filter((d) => d.requests > 0).toReversed()} priced={priced} />
      </Card>
    </>
  );
}

function Chart({ days, series, show }: { days: Day[]; series: readonly Series[]; show: (n: number) => string }): VNode {
  const total = (d: Day) => series.reduce((sum, s) => sum + d[s], 0);
  const peak = Math.max(...days.map(total));
  return (
    <figure>
      <figcaption class="line wrap small dim">
        <strong>{show(days.reduce((sum, d) => sum + total(d), 0))}</strong>
        {series.map((s) => (
          <span key={s}>
            <i class={s} /> {title(s)}
          </span>
        ))}
        <span class="end">peak {show(peak)}</span>
      </figcaption>
      <div class="bars" role="img" aria-label="A bar for each day. The list of days has the figures.">
        {days.map((d) => (
          <div key={d.day} title={`${d.day}: ${show(total(d))}`}>
            {series.map((s) => (
              <i key={s} class={s} style={{ height: `${(100 * d[s]) / (peak || 1)}%` }} />
            ))}
          </div>
        ))}
      </div>
      <p class="line small dim">
        {days[0]?.day} <span class="end">{days.at(-1)?.day}</span>
      </p>
    </figure>
  );
}

function Days({ days, priced }: { days: Day[]; priced: boolean }): VNode {
  if (days.length === 0) return <Empty>No model was asked in this time.</Empty>;
  return (
    <ul class="list scroll">
      {days.map((d) => (
        <li key={d.day} class="row day">
          <strong>{d.day}</strong>
          {(["requests", ...kinds] as const).map((field) => (
            <span key={field}>
              {whole(d[field])} <span class="dim small">{field.replace("_", " ")}</span>
            </span>
          ))}
          {priced && (
            <span>
              {money(d.cost)} <span class="dim small">cost</span>
            </span>
          )}
        </li>
      ))}
    </ul>
  );
}
