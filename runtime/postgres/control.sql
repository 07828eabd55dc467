-- The tables by which a shard's nodes agree. Package store has the tables of its data. Every time is the database's.

CREATE TABLE lease (
    one     boolean PRIMARY KEY DEFAULT true CHECK (one),
    format  integer NOT NULL,        -- of the tables in this file
    channel text NOT NULL,           -- for NOTIFY; it is random, since any user of the database may listen to any channel
    epoch   bigint NOT NULL UNIQUE,  -- being a key, it cannot change while check_epoch's lock is held, though the rest can
    holder  text NOT NULL,           -- an instance
    expires timestamptz NOT NULL
);

INSERT INTO lease (format, channel, epoch, holder, expires)
VALUES (1, 'ganglion_' || replace(gen_random_uuid()::text, '-', ''), 0, '', '-infinity');

-- check_epoch runs first in every transaction that writes the shard's data.
CREATE FUNCTION check_epoch(mine bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM lease WHERE epoch = mine FOR KEY SHARE;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'another node has taken the lease';
    END IF;
END
$$;

CREATE TABLE nodes (
    name     text PRIMARY KEY,
    instance text NOT NULL,  -- random for each start
    version  text NOT NULL,
    config   jsonb NOT NULL, -- digests, by part
    seen     timestamptz NOT NULL,
    expires  timestamptz NOT NULL
);

-- A call to the leader, until its caller has the answer. What the call acknowledges is in the shard's data, so a request
-- needs no log.
CREATE UNLOGGED TABLE requests (
    id      text PRIMARY KEY,
    body    bytea NOT NULL,
    epoch   bigint,               -- of the leader that has taken it
    answer  bytea,
    expires timestamptz NOT NULL  -- no leader takes it after this; once it is answered, the time of that
);

CREATE INDEX requests_open ON requests (expires) WHERE answer IS NULL;
