-- Format 2: what it adds to format 1. upgrade.go fills in the new columns.
--
-- A cause is a code and a detail, as package cause defines them. With an empty code, the detail says all.

-- Grows when something other than a turn changes a history, so that no copy in memory is used again.
ALTER TABLE meta ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;

-- A history is a tree. A conversation's context is the path from its head to the root, which for a fork goes on through
-- its trunk's entries. Ids grow along a path.
ALTER TABLE history ADD COLUMN parent INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversations ADD COLUMN head INTEGER NOT NULL DEFAULT 0;
-- A summary spares the entries from this one on that woke a turn, and the path is read no further back. 0 for other kinds.
ALTER TABLE history ADD COLUMN since INTEGER NOT NULL DEFAULT 0;
ALTER TABLE history ADD COLUMN woke INTEGER NOT NULL DEFAULT 0;
-- What the provider refuses of it: '', pictures or all. A forgotten entry keeps its place in the tree, as the kind erased.
ALTER TABLE history ADD COLUMN withheld TEXT NOT NULL DEFAULT '';
CREATE INDEX history_withheld ON history (id) WHERE withheld <> '';

-- JSON: what it has learned about the real context of its model's server.
ALTER TABLE conversations ADD COLUMN gauge TEXT;
-- Whose turn is due at wake_ms: server/ID, or closing. Workers are shared out among lanes.
ALTER TABLE conversations ADD COLUMN lane TEXT NOT NULL DEFAULT '';
DROP INDEX conversations_due;
CREATE INDEX conversations_due ON conversations (lane, wake_ms) WHERE wake_ms IS NOT NULL;

-- Grows with each step, which commits only against the version that it was made from.
ALTER TABLE turns ADD COLUMN version INTEGER NOT NULL DEFAULT 0;
-- The entry of its last answer.
ALTER TABLE turns ADD COLUMN answer INTEGER NOT NULL DEFAULT 0;
-- JSON, while it runs.
ALTER TABLE turns ADD COLUMN progress TEXT;
-- With detail: what a running turn waits for until retry_ms, or why one that has ended posted no reply.
ALTER TABLE turns ADD COLUMN code TEXT NOT NULL DEFAULT '';
ALTER TABLE turns DROP COLUMN failures;
CREATE INDEX turns_waiting ON turns (code) WHERE outcome = 'running' AND retry_ms <> 0;

-- The tool calls of an answer. Their ids and inputs are in its entry.
CREATE TABLE calls (
    entry    INTEGER NOT NULL,
    position INTEGER NOT NULL,
    tool     TEXT    NOT NULL,
    state    TEXT    NOT NULL, -- proposed, running or done; running is committed before the call leaves
    outcome  TEXT    NOT NULL, -- once done: ok, failed, denied, cancelled or unknown
    PRIMARY KEY (entry, position)
) WITHOUT ROWID;

-- The cause of what the gate did with a wake, or of why a reply was not delivered. That reply's notices have the kinds
-- undelivered and resent, and its start as their text.
ALTER TABLE deliveries RENAME COLUMN gate TO detail;
ALTER TABLE deliveries ADD COLUMN code TEXT NOT NULL DEFAULT '';
ALTER TABLE deliveries ADD COLUMN reply INTEGER NOT NULL DEFAULT 0;
-- Its author has been sent the notice of trouble, or needs none.
ALTER TABLE deliveries ADD COLUMN told INTEGER NOT NULL DEFAULT 0;
CREATE INDEX deliveries_told ON deliveries (conversation) WHERE state = 'unread' AND told = 1;
CREATE INDEX deliveries_deferred ON deliveries (code)
    WHERE state = 'unread' AND due_ms IS NOT NULL AND code IN ('budget', 'tool_list');
CREATE INDEX deliveries_reply ON deliveries (reply) WHERE reply <> 0;

-- Finds whether a quoted message has a later version.
CREATE INDEX versions_subject ON versions (subject);

ALTER TABLE parked RENAME COLUMN cause TO detail;
ALTER TABLE parked ADD COLUMN code TEXT NOT NULL DEFAULT '';

-- Set for what an agent posts outside the place of its turn. Its conversations on that channel read it, and remember
-- the last that they have.
ALTER TABLE outbox ADD COLUMN agent TEXT;
CREATE INDEX outbox_elsewhere ON outbox (channel, agent, id) WHERE agent IS NOT NULL;
ALTER TABLE bindings ADD COLUMN seen INTEGER NOT NULL DEFAULT 0;

-- Pictures and files. A block in a row's JSON has the SHA-256 of its bytes as its data.
CREATE TABLE files (
    digest BLOB NOT NULL UNIQUE,
    data   BLOB NOT NULL
);
-- A file is deleted with its last use.
CREATE TABLE file_uses (
    holder TEXT    NOT NULL, -- journal, versions or history
    id     INTEGER NOT NULL, -- of the row there
    digest BLOB    NOT NULL,
    PRIMARY KEY (holder, id, digest)
) WITHOUT ROWID;
CREATE INDEX file_uses_digest ON file_uses (digest);

-- What the gate's rules remember. A row is of no use after until_ms.
CREATE TABLE counters (
    conversation INTEGER NOT NULL, -- 0 for a global rule
    key          TEXT    NOT NULL,
    from_ms      INTEGER NOT NULL,
    until_ms     INTEGER NOT NULL,
    count        INTEGER NOT NULL,
    PRIMARY KEY (conversation, key)
) WITHOUT ROWID;
CREATE INDEX counters_expiry ON counters (until_ms);
INSERT INTO counters SELECT c.id, j.key, j.value ->> 'from', j.value ->> 'until', j.value ->> 'count'
    FROM conversations c, json_each(c.gate) j WHERE c.gate IS NOT NULL;
ALTER TABLE conversations DROP COLUMN gate;

-- By the prices at the time. NULL where there was none.
ALTER TABLE usage ADD COLUMN cost REAL;

-- The part of usage that turns spent, by the last message that woke each. It goes with what is forgotten.
CREATE TABLE shares (
    day          TEXT    NOT NULL,
    author       TEXT    NOT NULL, -- SERVER/ID, or empty
    conversation INTEGER NOT NULL,
    channel      INTEGER NOT NULL,
    requests     INTEGER NOT NULL,
    input        INTEGER NOT NULL,
    output       INTEGER NOT NULL,
    cache_read   INTEGER NOT NULL,
    cache_write  INTEGER NOT NULL,
    cost         REAL,
    PRIMARY KEY (day, author, conversation, channel)
) WITHOUT ROWID;
