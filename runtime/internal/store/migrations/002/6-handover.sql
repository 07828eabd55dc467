
-- Conversations that start from one another, handovers, and the policy's outside data.

ALTER TABLE conversations ADD COLUMN handed_over INTEGER NOT NULL DEFAULT 0;
-- In texts: what its closing turn wrote.
ALTER TABLE conversations ADD COLUMN note INTEGER NOT NULL DEFAULT 0;
-- The conversation whose closing note it has yet to be given.
ALTER TABLE conversations ADD COLUMN awaits_note INTEGER NOT NULL DEFAULT 0;
CREATE INDEX conversations_awaiting_note ON conversations (awaits_note) WHERE awaits_note <> 0;

-- A conversation has words of its source, up to an entry. So what is forgotten there reaches its summaries.
CREATE TABLE sources (
    conversation INTEGER NOT NULL,
    source       INTEGER NOT NULL,
    upto         INTEGER NOT NULL,
    note         INTEGER NOT NULL, -- the entry that holds the source's closing note, or 0 for its whole context
    PRIMARY KEY (conversation, source, note)
) WITHOUT ROWID;
CREATE INDEX sources_source ON sources (source);
-- When a conversation goes, those that started from it take over its sources and its trunk.
CREATE TRIGGER conversation_removed AFTER DELETE ON conversations BEGIN
    INSERT OR IGNORE INTO sources SELECT heir.conversation, s.source, s.upto, iif(heir.note = 0 AND s.note <> 0, s.note, heir.note)
        FROM sources heir, sources s WHERE heir.source = old.id AND s.conversation = old.id;
    INSERT OR IGNORE INTO sources SELECT conversation, old.parent, old.parent_upto, note FROM sources
        WHERE source = old.id AND old.parent <> 0 AND note <> 0;
    DELETE FROM sources WHERE conversation = old.id;
END;

-- The journal's events of the kind handover, whose text is the note.
CREATE TABLE handovers (
    event        INTEGER PRIMARY KEY,
    conversation INTEGER NOT NULL, -- that asks
    turn         INTEGER NOT NULL,
    head         INTEGER NOT NULL, -- as that turn left it
    key          TEXT    NOT NULL, -- of its binding
    from_agent   TEXT    NOT NULL,
    to_agent     TEXT    NOT NULL,
    depth        INTEGER NOT NULL, -- counts the requests since a message last woke a turn
    outcome      TEXT    NOT NULL DEFAULT '' -- then granted, declined, lapsed or cancelled
);
CREATE INDEX handovers_turn ON handovers (turn);
CREATE INDEX handovers_open ON handovers (conversation) WHERE outcome = '';
CREATE INDEX handovers_granted ON handovers (conversation) WHERE outcome = 'granted';
CREATE TRIGGER handover_removed AFTER DELETE ON journal WHEN old.kind = 'handover' BEGIN
    DELETE FROM handovers WHERE event = old.id;
END;

-- Each version is what the policy saw for the decisions behind after_seq.
CREATE TABLE policy_data (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    after_seq  INTEGER NOT NULL,
    since_ms   INTEGER NOT NULL,
    configured INTEGER NOT NULL, -- it came from the configuration
    json       TEXT    NOT NULL
);
-- The numbers of the last decisions are given out again if those are deleted.
CREATE TRIGGER last_decision_removed AFTER DELETE ON decisions WHEN NOT EXISTS (SELECT 1 FROM decisions WHERE seq > old.seq) BEGIN
    UPDATE policy_data SET after_seq = min(after_seq, coalesce((SELECT max(seq) FROM decisions), 0));
END;
