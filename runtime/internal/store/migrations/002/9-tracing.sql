-- The span under which an event's work is traced: a W3C traceparent, and after a space any tracestate.
ALTER TABLE journal ADD COLUMN trace TEXT;
