
-- Erasure. A digest is 8 bytes of a hash that the store's secret salts, so it finds an id without holding it.

-- Grows with each erasure, and is 0 once the files hold no copy of what was erased.
ALTER TABLE meta ADD COLUMN unscrubbed INTEGER NOT NULL DEFAULT 0;
-- Format 1 left deleted rows in the file, so a store that had that format is rewritten once.
ALTER TABLE meta ADD COLUMN unvacuumed INTEGER NOT NULL DEFAULT 0;
UPDATE meta SET unvacuumed = 1;

-- What is being forgotten. The rows go when all of it has, so a start finishes what a crash cut off.
CREATE TABLE forgetting (
    kind   TEXT    NOT NULL, -- conversation, channel, event, message or author
    id     INTEGER NOT NULL, -- of the conversation, channel or event; a message's channel; the last event for an author
    digest INTEGER NOT NULL DEFAULT 0,
    name   TEXT    NOT NULL DEFAULT '', -- an author's SERVER/ID
    PRIMARY KEY (kind, id, digest)
) WITHOUT ROWID;

-- Conversations whose summaries, and whose forks' summaries, may have absorbed an erased entry, and have yet to go.
CREATE TABLE tainted (
    conversation INTEGER PRIMARY KEY,
    entry        INTEGER NOT NULL -- the first such
);

-- Whose words an entry shows. A row outlives the journal's, and the entry too, since a summary may have absorbed that.
CREATE TABLE origins (
    entry        INTEGER PRIMARY KEY,
    conversation INTEGER NOT NULL,
    turn         INTEGER NOT NULL,
    channel      INTEGER NOT NULL,
    event        INTEGER NOT NULL,
    reply        INTEGER NOT NULL, -- in outbox, for a post from elsewhere or a notice about one
    author       INTEGER NOT NULL, -- the digest of SERVER/ID
    message      INTEGER NOT NULL  -- the digest of its id
);
CREATE INDEX origins_event ON origins (event) WHERE event <> 0;
CREATE INDEX origins_reply ON origins (reply) WHERE reply <> 0;

CREATE INDEX history_turn ON history (turn, kind);
CREATE INDEX conversations_forks ON conversations (parent) WHERE parent <> 0;
CREATE INDEX bindings_channel ON bindings (channel);

-- A text is the whole of an event, or else belongs to its turn, which is 0 until that has begun. Format 1 had only times.
ALTER TABLE texts ADD COLUMN event INTEGER NOT NULL DEFAULT 0;
ALTER TABLE texts ADD COLUMN turn INTEGER NOT NULL DEFAULT 0;
CREATE INDEX history_times ON history (conversation, at_ms);
UPDATE texts SET turn = coalesce((
    SELECT turn FROM history WHERE conversation = texts.conversation AND at_ms >= texts.at_ms ORDER BY at_ms LIMIT 1), 0);
DROP INDEX history_times;
CREATE INDEX texts_turn ON texts (conversation, turn);
CREATE INDEX texts_event ON texts (event) WHERE event <> 0;

-- Set for a channel that is retired: it has lost its name, and this digest of that recognises a server's retries.
ALTER TABLE channels ADD COLUMN digest INTEGER;
CREATE INDEX channels_retired ON channels (digest) WHERE digest IS NOT NULL;
