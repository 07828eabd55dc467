// Buttons that change something on the host, and what the operator is told of that.

import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { type Api, describe } from "./api";
import { Text } from "./parts";
import { type Feedback, useSession } from "./session";

type Props = {
  /** Asks for the change, and returns what to say of it. */
  run: (api: Api) => Promise<string | Feedback["text"]>;
  primary?: boolean;
  children: ComponentChildren;
};

export function Action({ run, primary, children }: Props): VNode {
  const { api, changed } = useSession();
  const [busy, setBusy] = useState(false);
  async function act(event: MouseEvent): Promise<void> {
    if (busy || event.detail > 1) return; // the second of a double click could confirm what the first only proposed
    setBusy(true);
    try {
      const said = await run(api);
      changed({ text: typeof said === "string" ? () => said : said });
    } catch (error) {
      changed({ text: () => describe(error), failed: true });
    }
    setBusy(false);
  }
  // A disabled button would lose the focus.
  return (
    <button type="button" class={primary ? "primary" : undefined} aria-disabled={busy} onClick={act}>
      {children}
    </button>
  );
}

export function FeedbackLine(): VNode {
  const session = useSession();
  const text = session.feedback?.text(session);
  return (
    <div class="feedback" role="status">
      {text && (
        <p class="card">
          <Text of={text} class={session.feedback?.failed ? "bad" : undefined} />
          <button type="button" onClick={() => session.changed({ text: () => "" })}>
            Dismiss
          </button>
        </p>
      )}
    </div>
  );
}
