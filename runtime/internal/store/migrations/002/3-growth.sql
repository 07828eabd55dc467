
-- Finds an event that has joined its queue again. Any other is found by its position.
CREATE INDEX queue_moved ON queue (event) WHERE position <> event;
-- The wakes of one place, among those of a conversation's many threads or channels.
CREATE INDEX deliveries_place ON deliveries (conversation, channel, thread) WHERE state = 'unread' AND due_ms IS NOT NULL;
