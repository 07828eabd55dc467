-- The configured schedules.
CREATE TABLE schedules (
    id      INTEGER PRIMARY KEY,
    name    TEXT    NOT NULL UNIQUE,
    line    TEXT    NOT NULL, -- its times and zone, by which a change is noticed
    next_ms INTEGER           -- NULL if it has no more times, and 0 if the clock was set back since that was worked out
);
CREATE INDEX schedules_due ON schedules (next_ms) WHERE next_ms IS NOT NULL;
