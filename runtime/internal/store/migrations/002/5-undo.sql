
-- Moves of a history, and the awareness marks that tell people of them.

-- A conversation that has never been moved has no rows here, and is on its branch 1.
CREATE TABLE branches (
    conversation INTEGER NOT NULL,
    number       INTEGER NOT NULL,
    present      INTEGER NOT NULL,
    head         INTEGER NOT NULL, -- as it was left; that of the present branch is in conversations
    source       INTEGER NOT NULL, -- the branch that an undo left for this one, or 0
    base         INTEGER NOT NULL, -- its head then
    created_ms   INTEGER NOT NULL,
    PRIMARY KEY (conversation, number)
) WITHOUT ROWID;
CREATE UNIQUE INDEX branches_present ON branches (conversation) WHERE present;
CREATE INDEX branches_source ON branches (conversation, source, base);
CREATE TRIGGER branches_removed AFTER DELETE ON conversations BEGIN
    DELETE FROM branches WHERE conversation = old.id;
END;

CREATE TABLE moves (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation INTEGER NOT NULL,
    kind         TEXT    NOT NULL, -- undo, redo, checkout or hide
    asker        TEXT    NOT NULL, -- SERVER/AUTHOR, or words for an operator
    asker_name   TEXT    NOT NULL,
    at_ms        INTEGER NOT NULL
);

-- The messages that a move took out of the context, or brought back.
CREATE TABLE moved (
    event  INTEGER NOT NULL,
    move   INTEGER NOT NULL,
    effect TEXT    NOT NULL, -- left, returned or hidden
    PRIMARY KEY (event, move)
) WITHOUT ROWID;
CREATE INDEX moved_move ON moved (move);

-- An entry that a hide has taken out has hidden = 2, and an unread delivery gets the state hidden.
-- This finds the entries of messages that had expired in format 1.
CREATE INDEX origins_message ON origins (message) WHERE event = 0 AND message <> 0;

-- A batch adds the marks of one move, and a retract removes marks.
CREATE TABLE mark_requests (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    kind      TEXT    NOT NULL, -- batch or retract
    scope     TEXT    NOT NULL DEFAULT '',
    agent     TEXT    NOT NULL DEFAULT '',
    target    INTEGER NOT NULL DEFAULT 0, -- the batch that a retract is of, or 0 for all
    cancelled INTEGER NOT NULL DEFAULT 0,
    at_ms     INTEGER NOT NULL
);

-- One call of add_reaction or remove_reaction. Of the rows of one message, the latest wins.
CREATE TABLE marks (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    request    INTEGER NOT NULL,
    server     TEXT    NOT NULL,
    channel    INTEGER NOT NULL,
    event      INTEGER NOT NULL, -- the message's first version
    remove     INTEGER NOT NULL,
    state      TEXT    NOT NULL DEFAULT 'queued', -- then sending, done, unknown, failed or dropped
    attempts   INTEGER NOT NULL DEFAULT 0,        -- counted before each leaves
    unanswered INTEGER NOT NULL DEFAULT 0,        -- how many of them have had no answer
    due_ms     INTEGER NOT NULL
);
CREATE INDEX marks_request ON marks (request);
CREATE INDEX marks_event ON marks (event);
CREATE INDEX marks_unsent ON marks (server, due_ms) WHERE state IN ('queued', 'sending');

-- Set while some of a turn is off its conversation's present branch.
ALTER TABLE turns ADD COLUMN undone INTEGER NOT NULL DEFAULT 0;

-- The unsticks that have yet to make their report.
CREATE TABLE unsticks (
    conversation INTEGER PRIMARY KEY,
    channel      INTEGER NOT NULL,
    thread       TEXT    NOT NULL,
    raw          INTEGER NOT NULL, -- the command named the channel by the platform's own id
    move         INTEGER NOT NULL, -- its last rewind, which says who asked
    rewinds      INTEGER NOT NULL,
    most         INTEGER NOT NULL,
    wake         INTEGER NOT NULL  -- the delivery that followed that rewind
);
CREATE TRIGGER unstick_removed AFTER DELETE ON conversations BEGIN
    DELETE FROM unsticks WHERE conversation = old.id;
END;
