package record

import "time"

// A Person is an author who is paired, or a stranger who has addressed the agent and waits to be.
type Person struct {
	Server  string    `json:"server"`
	ID      string    `json:"id"`
	Name    string    `json:"name,omitempty"` // of their own choosing
	Paired  bool      `json:"paired"`
	Admin   bool      `json:"admin"`
	Code    string    `json:"code,omitempty"`    // a stranger's pairing code
	Waiting int       `json:"waiting,omitempty"` // the messages that pairing routes
	Since   time.Time `json:"since"`             // when they were paired, or else when they last addressed the agent
}
