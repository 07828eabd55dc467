-- The metadata is the program's own: an object of strings, in which the host looks for no flag.
ALTER TABLE journal ADD COLUMN own_metadata INTEGER NOT NULL DEFAULT 0;
-- For a handover or the report of an approval: the message that led to it.
ALTER TABLE journal ADD COLUMN led_by INTEGER;
