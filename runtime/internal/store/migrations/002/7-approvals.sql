-- Tool calls that run only if a person approves them.
CREATE TABLE approvals (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    code         TEXT    NOT NULL UNIQUE, -- the id that people use
    conversation INTEGER NOT NULL,
    turn         INTEGER NOT NULL,
    entry        INTEGER NOT NULL, -- the answer that made the call
    event        INTEGER NOT NULL, -- that woke the turn
    channel      INTEGER NOT NULL,
    thread       TEXT    NOT NULL,
    tool         TEXT    NOT NULL,
    digest       INTEGER NOT NULL, -- of the tool and its input
    state        TEXT    NOT NULL, -- waiting, approved or running; then done, denied, expired or cancelled
    asked_ms     INTEGER NOT NULL,
    timeout_ms   INTEGER NOT NULL, -- for a verdict, and then again for its tool to be there
    due_ms       INTEGER,          -- when it is next looked at, until its state is final
    post         INTEGER NOT NULL DEFAULT 0, -- the request, in outbox
    decided_by   TEXT    NOT NULL DEFAULT '',
    decided_ms   INTEGER NOT NULL DEFAULT 0,
    why          TEXT    NOT NULL DEFAULT '',
    outcome      TEXT    NOT NULL DEFAULT '',
    report       INTEGER NOT NULL DEFAULT 0, -- the event that tells the conversation what came of it
    input        TEXT    NOT NULL
);
CREATE INDEX approvals_due ON approvals (due_ms) WHERE due_ms IS NOT NULL;
CREATE INDEX approvals_open ON approvals (conversation, digest) WHERE due_ms IS NOT NULL;
CREATE INDEX approvals_approved ON approvals (due_ms) WHERE state = 'approved';
CREATE INDEX approvals_turn ON approvals (turn);
CREATE INDEX approvals_report ON approvals (report) WHERE report <> 0;

-- Set for a call whose state is or was awaiting. Several calls that are the same share one.
ALTER TABLE calls ADD COLUMN approval INTEGER NOT NULL DEFAULT 0;
CREATE INDEX calls_approval ON calls (approval) WHERE approval <> 0;
