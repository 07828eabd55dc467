
-- A long reply goes in parts. Both are offsets in the bytes of its text.
ALTER TABLE outbox ADD COLUMN posted INTEGER NOT NULL DEFAULT 0;   -- confirmed up to here
ALTER TABLE outbox ADD COLUMN part_end INTEGER NOT NULL DEFAULT 0; -- sent up to here, unless 0
