package record

// A Remnant is something that may still hold a part of what was forgotten, since the store cannot tell that part from
// the rest. To forget its conversation, its channel or its author erases it.
type Remnant struct {
	Kind         RemnantKind `json:"kind"`
	Conversation int64       `json:"conversation,omitempty"`
	Channel      Channel     `json:"channel,omitzero"`
	Author       string      `json:"author,omitempty"` // SERVER/AUTHOR
	Module       string      `json:"module,omitempty"`
}

// RemnantKind says what a [Remnant] is.
type RemnantKind string

// The kinds of remnant.
const (
	RemnantAnswers RemnantKind = "answers" // the agent wrote in a conversation after it had read what was forgotten
	RemnantMention RemnantKind = "mention" // other words in a conversation have the author's or the channel's id
	RemnantTrunk   RemnantKind = "trunk"   // the trunk that a forgotten conversation began from
	RemnantChannel RemnantKind = "channel" // a forgotten conversation's channel, with its id and its other messages
	RemnantPerson  RemnantKind = "person"  // the id and name of someone who wrote on a forgotten channel, and is paired or waits to be
	RemnantState   RemnantKind = "state"   // what the policy or modules keep for a channel
	RemnantModule  RemnantKind = "module"  // what a module keeps for all channels, which only the module can erase
	// RemnantDatabase is PostgreSQL's dead rows, log and backups, which hold what was erased until they turn over.
	RemnantDatabase RemnantKind = "database"
)
