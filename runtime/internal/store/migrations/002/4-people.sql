-- Who is let in, and what they are shown.

-- Those who are paired, and the strangers who have addressed the agent.
CREATE TABLE people (
    server   TEXT    NOT NULL,
    author   TEXT    NOT NULL,
    name     TEXT    NOT NULL DEFAULT '',
    standing INTEGER NOT NULL DEFAULT 0, -- 0 for a stranger, 1 once paired, 2 for an admin
    code     TEXT    UNIQUE,             -- while a stranger waits
    since_ms INTEGER NOT NULL,           -- when they were paired, or else when they last addressed the agent
    told_ms  INTEGER NOT NULL DEFAULT 0, -- when their code was last posted
    PRIMARY KEY (server, author)
) WITHOUT ROWID;
CREATE INDEX people_told ON people (server, told_ms);
CREATE INDEX people_strangers ON people (since_ms) WHERE standing = 0;

-- The migration has paired people, and the operator has yet to be told so.
ALTER TABLE meta ADD COLUMN announce_people INTEGER NOT NULL DEFAULT 0;

-- It is a stranger's, and has joined no queue.
ALTER TABLE journal ADD COLUMN held INTEGER NOT NULL DEFAULT 0;
CREATE INDEX journal_held ON journal (author_id) WHERE held = 1;
-- The program or a module sent it, so its author needs no standing.
ALTER TABLE journal ADD COLUMN exempt INTEGER NOT NULL DEFAULT 0;

-- A message's later events, in their order.
CREATE INDEX journal_variants ON journal (message_id, channel) WHERE variant <> '';

-- The author whom a direct message channel is with.
ALTER TABLE channels ADD COLUMN peer TEXT NOT NULL DEFAULT '';
-- When bot_replies last grew.
ALTER TABLE channels ADD COLUMN bot_reply_ms INTEGER NOT NULL DEFAULT 0;

-- JSON: the entries up to parent_upto that are in a fork's context. NULL stands for the whole path.
ALTER TABLE conversations ADD COLUMN inherits TEXT;

-- What each server's id stands for. Events up to since came from another endpoint.
CREATE TABLE endpoints (
    server TEXT    PRIMARY KEY,
    digest INTEGER NOT NULL,
    since  INTEGER NOT NULL
) WITHOUT ROWID;
