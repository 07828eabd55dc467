-- A delivery's id is never used again. A worker reads an inbox before it commits, and if one of those deliveries is
-- erased meanwhile, a new one must not pass for it.
ALTER TABLE deliveries RENAME TO old_deliveries;
CREATE TABLE deliveries (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation INTEGER NOT NULL,
    kind         TEXT    NOT NULL,
    event        INTEGER NOT NULL,
    channel      INTEGER NOT NULL,
    thread       TEXT    NOT NULL,
    text         TEXT,
    state        TEXT    NOT NULL,
    asked        INTEGER NOT NULL,
    due_ms       INTEGER,
    gate         TEXT,
    turn         INTEGER NOT NULL DEFAULT 0
);
INSERT INTO deliveries SELECT * FROM old_deliveries;
DROP TABLE old_deliveries;
CREATE INDEX deliveries_event ON deliveries (event);
CREATE INDEX deliveries_chatter ON deliveries (conversation) WHERE state = 'unread' AND due_ms IS NULL;
CREATE INDEX deliveries_waking ON deliveries (conversation, due_ms) WHERE state = 'unread' AND due_ms IS NOT NULL;
