// The page's state, and its talk with the host. It is served after views.js, in the same module.

const pageSize = 100, mostRows = 1000, feedRows = 200;
const refreshGapMs = 500, idleRefreshMs = 5000, reconnectMs = 2000;
const decisionKinds = ["routed", "unrouted", "wake_delayed", "wake_refused", "policy_faulted", "spawn_failed", "parked"];

const state = {
  token: sessionStorage.getItem("ganglion-token") ?? "",
  /** @type {AbortController | undefined} ends with the login */
  session: undefined,
  /** @type {Conversation | undefined} */
  chosen: undefined,
  /** @type {Set<string>} */
  openedServers: new Set(),
  /** @type {Map<string, number>} how many rows a list shows, once "older" was asked for */
  limits: new Map(),
  /** @type {Map<string, string>} what each element was last drawn from */
  drawn: new Map(),
  refreshing: false,
  stale: false,
};

/** @type {(id: string) => HTMLInputElement} */
const $ = id => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @type {(ms: number) => Promise<void>} */
const pause = ms => new Promise(resolve => setTimeout(resolve, ms));

/** @type {(text: string) => void} */
function notify(text) {
  $("notice").textContent = text;
  $("notice").hidden = text === "";
}

/** @type {(error: Error) => void} */
function report(error) {
  if (state.session) notify(error instanceof TypeError ? "The host does not answer. Trying again…" : error.message);
}

/** @type {(path: string, method?: string) => Promise<Response>} */
async function request(path, method = "GET") {
  // A header holds bytes, so a token outside ASCII goes as its UTF-8.
  const headers = { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(state.token))}` };
  const response = await fetch(`api/${path}`, { method, headers, signal: state.session?.signal });
  if (response.status === 401) showLogin("The host does not take this token.");
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).error ?? `The host answered ${response.status}.`);
  return response;
}

/** @type {<T>(path: string) => Promise<T>} */
const read = async path => (await request(path)).json();

/** @type {(id: string) => number} */
const limit = id => state.limits.get(id) ?? pageSize;

/** @type {(id: string, source: unknown, view: () => HTMLElement[]) => void} leaves alone what is unchanged, and so its focus */
function draw(id, source, view) {
  const from = JSON.stringify(source);
  if (state.drawn.get(id) === from) return;
  state.drawn.set(id, from);
  $(id).replaceChildren(...view());
}

/** @type {(id: string, shown: number) => HTMLElement[]} offers more of a list that is full */
function older(id, shown) {
  if (shown < limit(id)) return [];
  if (shown >= mostRows) return [el("li", el("p.row.dim", "The command line lists older ones."))];
  return [el("li", row(() => { state.limits.set(id, Math.min(mostRows, shown * 3)); refresh(); }, el("span.dim", "Show older")))];
}

/** @type {(id?: string) => (() => void) | undefined} */
const explainer = id => id ? () => explain(id).catch(report) : undefined;

/** @type {(id: string) => Promise<void>} */
async function explain(id) {
  /** @type {Story[]} */
  const stories = await read(`explain?id=${encodeURIComponent(id)}`);
  $("stories").replaceChildren(...stories.map(storyView));
  document.querySelector("dialog")?.showModal();
}

async function drawStatus() {
  /** @type {Status} */
  const s = await read("status");
  draw("summary", s, () => summaryView(s));
  draw("figures", s, () => figuresView(s));
  draw("servers", s.servers, () => (s.servers ?? []).map(server => serverView(server, state.openedServers)));
}

async function drawParked() {
  /** @type {Parked[]} */
  const items = await read(`parked?limit=${limit("parked")}`);
  $("retry").hidden = items.length === 0;
  draw("parked", items, () => [...items.toReversed().map(p => parkedView(p, explainer(p.message_id))), ...older("parked", items.length)]);
}

async function drawConversations() {
  /** @type {Conversation[]} */
  const list = await read(`conversations?stopped=${$("stopped").checked}&limit=${limit("conversations")}`);
  /** @type {(c: Conversation) => void} */
  const choose = c => {
    state.chosen = c;
    state.limits.delete("transcript");
    refresh();
  };
  state.chosen ??= list.find(c => c.turns > 0);
  draw("conversations", [list, state.chosen?.id], () => [
    ...list.map(c => conversationView(c, c.id === state.chosen?.id, () => choose(c))), ...older("conversations", list.length),
  ]);
  await drawTranscript();
}

async function drawTranscript() {
  const c = state.chosen, list = $("transcript");
  /** @type {Entry[]} */
  const entries = !c ? [] : await read(`history?conversation=${c.id}&limit=${limit("transcript")}`).catch(error => {
    state.chosen = undefined; // it may have been erased
    throw error;
  });
  const name = c ? `#${c.id} · ${conversationName(c)}` : "";
  const atEnd = $("transcript-of").textContent !== name || list.scrollHeight - list.scrollTop - list.clientHeight < 24;
  $("transcript-of").textContent = name;
  draw("transcript", entries, () => [...older("transcript", entries.length), ...entries.map(entryView)]);
  if (atEnd) list.scrollTop = list.scrollHeight;
}

// refresh draws everything but the feed. Calls that come meanwhile make one more round, so a flood costs the host little.
async function refresh() {
  state.stale = true;
  if (state.refreshing) return;
  state.refreshing = true;
  while (state.stale && state.session) {
    state.stale = false;
    await Promise.all([drawStatus(), drawParked(), drawConversations()]).then(() => notify(""), report);
    await pause(refreshGapMs);
  }
  state.refreshing = false;
}

/** @type {(events: Trace[]) => void} */
function feed(events) {
  const list = $("feed");
  for (const e of events.filter(e => decisionKinds.includes(e.kind) || e.kind === "events_dropped").slice(-feedRows)) {
    list.prepend(e.kind === "events_dropped"
      ? el("li", el("p.dim.small", `${e.text} events came too fast to be shown.`))
      : decisionView(e, explainer(e.message_id)));
  }
  while (list.children.length > feedRows) list.lastElementChild?.remove();
}

/** @type {(session: AbortSignal) => Promise<void>} */
async function follow(session) {
  while (!session.aborted) {
    try {
      const body = /** @type {ReadableStream} */ ((await request("events")).body);
      const reader = body.pipeThrough(new TextDecoderStream()).getReader();
      $("live").replaceChildren(pill("live"));
      for (let rest = "", chunk; refresh(), !(chunk = await reader.read()).done;) {
        const lines = (rest + chunk.value).split("\n");
        rest = lines.pop() ?? "";
        feed(lines.map(line => JSON.parse(line)));
      }
    } catch (error) {
      report(/** @type {Error} */ (error));
    }
    $("live").replaceChildren(pill("offline"));
    await pause(reconnectMs);
  }
}

/** @type {(loggedIn: boolean) => void} */
function showPanes(loggedIn) {
  $("login").hidden = loggedIn;
  for (const pane of document.querySelectorAll("main, #explain, #summary")) pane.toggleAttribute("hidden", !loggedIn);
}

/** @type {(why: string) => void} */
function showLogin(why) {
  state.session?.abort();
  state.session = undefined;
  sessionStorage.removeItem("ganglion-token");
  showPanes(false);
  notify(why);
  $("token").focus();
}

/** @type {(token: string) => void} */
function logIn(token) {
  sessionStorage.setItem("ganglion-token", token);
  state.token = token;
  state.session = new AbortController();
  showPanes(true);
  follow(state.session.signal);
}

$("login").onsubmit = event => {
  event.preventDefault();
  logIn($("token").value.trim());
  $("token").value = "";
};
$("explain").onsubmit = event => {
  event.preventDefault();
  explain($("explain-id").value.trim()).catch(report);
};
$("retry").onclick = async () => {
  $("retry").disabled = true;
  await request("retry", "POST").catch(report);
  $("retry").disabled = false;
};
$("stopped").onchange = refresh;
$("close-story").onclick = () => document.querySelector("dialog")?.close();

// Not all that a status shows comes with an event: a server's stderr, for one.
setInterval(() => document.hidden || refresh(), idleRefreshMs);
if (state.token) logIn(state.token);
else showLogin("");
