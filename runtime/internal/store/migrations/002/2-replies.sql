
-- A long reply goes in parts. Both are offsets in the bytes of its text.
ALTER TABLE outbox ADD COLUMN posted INTEGER NOT NULL DEFAULT 0;   -- confirmed up to here
ALTER TABLE outbox ADD COLUMN part_end INTEGER NOT NULL DEFAULT 0; -- sent up to here, unless 0

-- The platform's own id, by which a server may name a channel that it has not registered since it started.
ALTER TABLE channels ADD COLUMN raw_id TEXT;
-- Discord's server does so, and its ids end in the raw one, after the last colon.
UPDATE channels SET raw_id = substr(name, length(rtrim(name, replace(name, ':', ''))) + 1) WHERE name LIKE 'discord:%';
CREATE INDEX channels_raw ON channels (server, raw_id) WHERE raw_id IS NOT NULL;
