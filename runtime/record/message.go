package record

import "time"

// A MessageFilter selects messages. Zero fields select all. Its words are text and never a pattern, and neither their
// case nor their spacing matters.
type MessageFilter struct {
	Text    string // a part of the first 65,536 characters
	Channel string // SERVER, SERVER/ID, SERVER/LABEL, or the id or the label alone
	Author  string // SERVER/ID, the id alone, or whole words of the name
	Partial bool   // Channel and Author also match any part of a label or a name
	Outcome Outcome
	Since   time.Time
	Page    Page
	// Redact takes secrets out of a text before it is matched and cut, so that a search cannot spell one out.
	Redact func(string) string
}

// A Message is one that came from a server, a module or the program, with what has become of it.
type Message struct {
	Seq        int64     `json:"seq"` // its place in the order of arrival, which [Reader.Story] takes
	MessageID  string    `json:"message_id"`
	Admitted   time.Time `json:"admitted"`
	Channel    Channel   `json:"channel"`
	Thread     string    `json:"thread,omitempty"`
	AuthorID   string    `json:"author_id,omitempty"`
	AuthorName string    `json:"author_name,omitempty"`
	Text       string    `json:"text"` // of a long one, about 1,000 bytes from near the first match
	Outcome    Outcome   `json:"outcome"`
	Why        string    `json:"why"`
}

// Found is the result of one step of a search. It may be empty although older messages match.
type Found struct {
	Messages []Message `json:"messages"`         // the newest first
	From     int64     `json:"from"`             // the Seq at which it began to look
	Next     int64     `json:"next"`             // the Before with which the search goes on, or 0 at its end
	Reached  time.Time `json:"reached,omitzero"` // when the oldest message that it looked at came
}
