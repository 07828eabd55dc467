-- Format 1. Times are Unix milliseconds. A reference of 0 means none.

CREATE TABLE meta (
    secret   BLOB    NOT NULL, -- salts the seeds of events and the secrets of modules
    quiesced INTEGER NOT NULL DEFAULT 0
);

-- A server's events of no channel have a row with an empty name.
CREATE TABLE channels (
    id          INTEGER PRIMARY KEY,
    server      TEXT    NOT NULL,
    name        TEXT    NOT NULL,
    description INTEGER NOT NULL DEFAULT 0, -- the latest
    state       BLOB,                       -- the policy's
    version     INTEGER NOT NULL DEFAULT 0, -- grows when something other than routing changes the channel
    bot_replies INTEGER NOT NULL DEFAULT 0, -- the policy's own replies to bots since a human spoke
    open        TEXT    NOT NULL DEFAULT '', -- why it should be open: 'bound' or 'asked'
    opening     INTEGER NOT NULL DEFAULT 0, -- the server has yet to be asked
    send_ms     INTEGER,                    -- when the outbox next has work here
    UNIQUE (server, name)
);
CREATE INDEX channels_due ON channels (server, send_ms) WHERE send_ms IS NOT NULL;

-- An event keeps the description that its channel had, so that a replay sees what the policy saw.
CREATE TABLE descriptions (
    id       INTEGER PRIMARY KEY,
    channel  INTEGER NOT NULL,
    kind     INTEGER NOT NULL, -- the ABI's Channel.Kind
    label    TEXT    NOT NULL,
    platform TEXT    NOT NULL,
    UNIQUE (channel, kind, label, platform)
);

-- A row changes only when it is erased, which keeps what de-duplication needs.
CREATE TABLE journal (
    id          INTEGER PRIMARY KEY,
    channel     INTEGER NOT NULL,
    description INTEGER NOT NULL,
    kind        TEXT    NOT NULL, -- message, push, module or timer; or host, for a stop that no policy decided
    accepted_ms INTEGER NOT NULL,
    message_id  TEXT,
    variant     TEXT    NOT NULL DEFAULT '',
    event_id    TEXT,             -- only where it is not the message_id
    erased      INTEGER NOT NULL DEFAULT 0,
    unroutable  TEXT,             -- why it joined no queue
    sent_ms     INTEGER,
    thread      TEXT,
    author_id   TEXT,
    author_name TEXT,
    module      TEXT,
    feature_set TEXT,
    tags        TEXT,             -- joined by newlines
    metadata    TEXT,             -- a JSON object
    text        TEXT,             -- the text blocks, or a timer's name
    blocks      TEXT              -- JSON, unless the content is one text block
);
CREATE UNIQUE INDEX journal_message ON journal (message_id, channel, variant) WHERE message_id IS NOT NULL;
CREATE INDEX journal_event ON journal (event_id) WHERE event_id IS NOT NULL;

CREATE TABLE queue (
    channel  INTEGER NOT NULL,
    position INTEGER NOT NULL, -- drawn from the journal's ids; a retried event draws a new one
    event    INTEGER NOT NULL,
    now_ms   INTEGER NOT NULL,
    PRIMARY KEY (channel, position)
) WITHOUT ROWID;

CREATE TABLE subjects (
    id            INTEGER PRIMARY KEY,
    server        TEXT NOT NULL,
    name          TEXT NOT NULL,
    history       TEXT NOT NULL, -- whether a model has seen a version: none, some or unknown
    seen_event_id TEXT NOT NULL DEFAULT '',
    UNIQUE (server, name)
);

-- The coalesced events. Deferred notices that are rendered together share a batch.
CREATE TABLE versions (
    event          INTEGER PRIMARY KEY,
    subject        INTEGER NOT NULL,
    state          TEXT    NOT NULL, -- pending, rendering, rendered, or closed
    outcome        TEXT    NOT NULL,
    event_id       TEXT    NOT NULL,
    prior_event_id TEXT    NOT NULL,
    replaces       INTEGER NOT NULL,
    superseded     INTEGER NOT NULL DEFAULT 0,
    batch          INTEGER NOT NULL, -- its first event, or 0 unless deferred
    key            TEXT    NOT NULL,
    scope          TEXT    NOT NULL, -- the channel id that the server gave
    data           TEXT,
    rendered       TEXT              -- JSON blocks
);
CREATE INDEX versions_open ON versions (subject) WHERE state <> 'closed';
CREATE INDEX versions_batch ON versions (batch) WHERE batch <> 0;

CREATE TABLE policies (
    epoch    INTEGER PRIMARY KEY,
    name     TEXT    NOT NULL,
    version  TEXT    NOT NULL,
    file     TEXT    NOT NULL,
    hash     TEXT    NOT NULL,
    since_ms INTEGER NOT NULL
);

CREATE TABLE decisions (
    seq      INTEGER PRIMARY KEY,
    event    INTEGER NOT NULL,
    epoch    INTEGER NOT NULL,
    now_ms   INTEGER NOT NULL, -- as the policy saw it
    at_ms    INTEGER NOT NULL,
    decision BLOB,             -- the ABI's Decision; NULL when the policy faulted
    fault    TEXT
);
CREATE INDEX decisions_event ON decisions (event);

CREATE TABLE timers (
    channel INTEGER NOT NULL,
    name    TEXT    NOT NULL,
    at_ms   INTEGER NOT NULL,
    due_ms  INTEGER NOT NULL,
    fired   INTEGER NOT NULL DEFAULT 0, -- its event, until that is routed
    PRIMARY KEY (channel, name)
) WITHOUT ROWID;
CREATE INDEX timers_due ON timers (due_ms) WHERE fired = 0;

CREATE TABLE conversations (
    id               INTEGER PRIMARY KEY AUTOINCREMENT,
    scope            INTEGER NOT NULL, -- the ABI's Spawn.Scope
    owner            TEXT    NOT NULL, -- the channel's id for its own conversations, else the agent
    key              TEXT    NOT NULL,
    generation       INTEGER NOT NULL,
    agent            TEXT    NOT NULL,
    live             INTEGER NOT NULL DEFAULT 1,
    created_ms       INTEGER NOT NULL,
    parent           INTEGER NOT NULL, -- a fork begins with this trunk's history
    parent_upto      INTEGER NOT NULL, -- as far as this entry
    settled          INTEGER NOT NULL DEFAULT 0, -- its last entry when its last turn ended
    last_delivery_ms INTEGER NOT NULL,
    last_wake_ms     INTEGER NOT NULL,
    last_turn_ms     INTEGER NOT NULL DEFAULT 0,
    deliveries       INTEGER NOT NULL DEFAULT 0,
    turns            INTEGER NOT NULL DEFAULT 0,
    bot_turns        INTEGER NOT NULL DEFAULT 0, -- since a human spoke
    gate             TEXT,             -- JSON: what the gate's rules remember
    wake_ms          INTEGER,          -- when it next needs a worker
    UNIQUE (scope, owner, key, generation)
);
CREATE INDEX conversations_due ON conversations (wake_ms) WHERE wake_ms IS NOT NULL;
CREATE INDEX conversations_live ON conversations (agent) WHERE live;

-- A row outlives its binding, to say which channels a conversation was on.
CREATE TABLE bindings (
    conversation INTEGER NOT NULL,
    channel      INTEGER NOT NULL,
    key          TEXT    NOT NULL,
    live         INTEGER NOT NULL DEFAULT 1,
    PRIMARY KEY (conversation, channel, key)
) WITHOUT ROWID;
CREATE UNIQUE INDEX bindings_live ON bindings (channel, key) WHERE live;

CREATE TABLE deliveries (
    id           INTEGER PRIMARY KEY,
    conversation INTEGER NOT NULL,
    kind         TEXT    NOT NULL, -- message, notice or closing
    event        INTEGER NOT NULL,
    channel      INTEGER NOT NULL,
    thread       TEXT    NOT NULL,
    text         TEXT,             -- in place of the event's text
    state        TEXT    NOT NULL, -- unread, read, left_out, superseded, withheld or parked
    asked        INTEGER NOT NULL, -- the policy asked for a turn
    due_ms       INTEGER,          -- set when the gate let that through
    gate         TEXT,             -- the rule or limit that applied
    turn         INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX deliveries_event ON deliveries (event);
CREATE INDEX deliveries_chatter ON deliveries (conversation) WHERE state = 'unread' AND due_ms IS NULL;
CREATE INDEX deliveries_waking ON deliveries (conversation, due_ms) WHERE state = 'unread' AND due_ms IS NOT NULL;

CREATE TABLE turns (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation INTEGER NOT NULL,
    cause        INTEGER NOT NULL, -- the last delivery that woke it, which fixes where its reply goes
    channel      INTEGER NOT NULL,
    outcome      TEXT    NOT NULL DEFAULT 'running', -- then replied, silent, aborted or parked
    detail       TEXT    NOT NULL DEFAULT '',
    started_ms   INTEGER NOT NULL,
    ended_ms     INTEGER NOT NULL DEFAULT 0,
    retry_ms     INTEGER NOT NULL DEFAULT 0,
    failures     INTEGER NOT NULL DEFAULT 0, -- of the provider, in a row
    input        INTEGER NOT NULL DEFAULT 0,
    output       INTEGER NOT NULL DEFAULT 0,
    cache_read   INTEGER NOT NULL DEFAULT 0,
    cache_write  INTEGER NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX turns_running ON turns (conversation) WHERE outcome = 'running';

CREATE TABLE history (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation INTEGER NOT NULL,
    turn         INTEGER NOT NULL,
    kind         TEXT    NOT NULL, -- message, notice, assistant, result or summary
    delivery     INTEGER NOT NULL DEFAULT 0, -- of use only while its turn runs
    channel      INTEGER NOT NULL, -- where the message came from, or else the turn's
    author       TEXT    NOT NULL DEFAULT '',
    at_ms        INTEGER NOT NULL,
    hidden       INTEGER NOT NULL DEFAULT 0,
    upto         INTEGER NOT NULL DEFAULT 0, -- a summary stands in for the entries up to this one, inherited ones too
    message      TEXT    NOT NULL  -- JSON
);
CREATE INDEX history_conversation ON history (conversation);
CREATE INDEX history_summaries ON history (conversation) WHERE kind = 'summary';

-- Results and messages that were too long to show whole.
CREATE TABLE texts (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation INTEGER NOT NULL,
    channel      INTEGER NOT NULL,
    at_ms        INTEGER NOT NULL,
    text         BLOB    NOT NULL
);

CREATE TABLE outbox (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    channel      INTEGER NOT NULL,
    thread       TEXT    NOT NULL,
    conversation INTEGER NOT NULL,
    turn         INTEGER NOT NULL,
    event        INTEGER NOT NULL, -- for a policy's own reply
    created_ms   INTEGER NOT NULL,
    state        TEXT    NOT NULL DEFAULT 'pending', -- then sent, delivered, parked or discarded
    resent       INTEGER NOT NULL DEFAULT 0,
    failures     INTEGER NOT NULL DEFAULT 0,
    due_ms       INTEGER NOT NULL,
    delivered_ms INTEGER NOT NULL DEFAULT 0,
    error        TEXT    NOT NULL DEFAULT '',
    text         TEXT    NOT NULL
);
CREATE INDEX outbox_unsent ON outbox (channel) WHERE state IN ('pending', 'sent');
CREATE INDEX outbox_turn ON outbox (turn) WHERE turn <> 0;
CREATE INDEX outbox_event ON outbox (event) WHERE event <> 0;

CREATE TABLE parked (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    kind         TEXT    NOT NULL, -- event, input or reply
    item         INTEGER NOT NULL, -- in journal, deliveries or outbox
    channel      INTEGER NOT NULL,
    conversation INTEGER NOT NULL,
    at_ms        INTEGER NOT NULL,
    cause        TEXT    NOT NULL,
    UNIQUE (kind, item)
);

CREATE TABLE usage (
    day         TEXT    NOT NULL,
    agent       TEXT    NOT NULL,
    model       TEXT    NOT NULL,
    requests    INTEGER NOT NULL,
    input       INTEGER NOT NULL,
    output      INTEGER NOT NULL,
    cache_read  INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    PRIMARY KEY (day, agent, model)
) WITHOUT ROWID;

CREATE TABLE server_state (
    server      TEXT NOT NULL,
    feature_set TEXT NOT NULL,
    state       BLOB NOT NULL,
    PRIMARY KEY (server, feature_set)
);

CREATE TABLE module_state (
    module  TEXT NOT NULL,
    server  TEXT NOT NULL,
    channel TEXT NOT NULL,
    key     BLOB NOT NULL,
    value   BLOB NOT NULL,
    PRIMARY KEY (module, server, channel, key)
);

CREATE TABLE module_timers (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    module   TEXT    NOT NULL,
    server   TEXT    NOT NULL,
    channel  TEXT    NOT NULL,
    name     BLOB    NOT NULL,
    at_ms    INTEGER NOT NULL,
    due_ms   INTEGER NOT NULL,
    failures INTEGER NOT NULL DEFAULT 0,
    data     BLOB    NOT NULL,
    UNIQUE (module, server, channel, name)
);
CREATE INDEX module_timers_due ON module_timers (module, due_ms);

-- What each module holds, kept by the triggers below. A row counts 32 bytes besides its contents.
CREATE TABLE module_sizes (
    module TEXT PRIMARY KEY,
    bytes  INTEGER NOT NULL DEFAULT 0,
    timers INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE TRIGGER module_state_added AFTER INSERT ON module_state BEGIN
    UPDATE module_sizes SET bytes = bytes + 32 + length(new.key) + length(new.value) WHERE module = new.module;
END;
CREATE TRIGGER module_state_removed AFTER DELETE ON module_state BEGIN
    UPDATE module_sizes SET bytes = bytes - 32 - length(old.key) - length(old.value) WHERE module = old.module;
END;
CREATE TRIGGER module_timer_added AFTER INSERT ON module_timers BEGIN
    UPDATE module_sizes SET bytes = bytes + 32 + length(new.name) + length(new.data), timers = timers + 1
    WHERE module = new.module;
END;
CREATE TRIGGER module_timer_removed AFTER DELETE ON module_timers BEGIN
    UPDATE module_sizes SET bytes = bytes - 32 - length(old.name) - length(old.data), timers = timers - 1
    WHERE module = old.module;
END;
