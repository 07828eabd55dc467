
-- Filled and emptied again, to find out whether a file that has failed takes writes.
ALTER TABLE meta ADD COLUMN probe BLOB;

-- About the latest time at which the store was written.
ALTER TABLE meta ADD COLUMN clock_ms INTEGER NOT NULL DEFAULT 0;
-- When the clock has been set back: the time that it had shown, until it is there again, and the last decision by then.
ALTER TABLE meta ADD COLUMN set_back_from_ms INTEGER NOT NULL DEFAULT 0;
ALTER TABLE meta ADD COLUMN set_back_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE module_timers ADD COLUMN set_ms INTEGER NOT NULL DEFAULT 0;
