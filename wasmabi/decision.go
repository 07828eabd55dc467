package wasmabi

import "strconv"

// A Decision answers a [Route]. It is checked whole, then applied whole and in order.
type Decision struct {
	Actions  []Action
	State    []byte // replaces the channel's state when SetState is true
	SetState bool
	Reason   string // shown to the operator
}

// ActionKind says which action an [Action] is.
type ActionKind int32

// The kinds of action, each with the fields of [Action] that it uses.
const (
	ActionSpawn    ActionKind = iota + 1 // Key, Agent, Scope, Blank, From, HasFrom, NoteFrom, HasNoteFrom
	ActionDeliver                        // Key, Wake, Text, HasText, Thread
	ActionStop                           // Key, and Text as the closing prompt
	ActionSetTimer                       // Name, AtMS
	ActionReply                          // Text
	ActionAbort                          // Key, Report
	ActionUndo                           // Key, Report, Turns
)

// An Action is one step of a [Decision]. It is one flat struct so that decoding a decision allocates once.
type Action struct {
	Kind    ActionKind
	Key     string
	Agent   string
	Scope   Scope
	Blank   bool
	Wake    bool
	HasText bool // on a delivery, Text replaces the message's text blocks
	Text    string
	Thread  string
	Name    string
	AtMS    int64

	From        string // the key of the conversation whose context a spawn starts from
	NoteFrom    string // the key of the conversation whose closing note it starts with
	HasFrom     bool
	HasNoteFrom bool
	Report      bool   // the host replies with what happened
	Turns       uint32 // 0 means 1
}

// Scope says which channels share a conversation.
type Scope int32

// The scopes.
const (
	ScopeChannel Scope = iota // this channel alone
	ScopeShared               // every channel that spawns this agent and key
	ScopeTrunk                // the agent's trunk; only where the channel's kind is [KindNone]
)

// String returns "channel", "shared" or "trunk".
func (s Scope) String() string { return enumName(int32(s), "channel", "shared", "trunk") }

// String returns the action's name in abi.proto, such as "spawn" or "set_timer".
func (k ActionKind) String() string {
	return enumName(int32(k), "none", "spawn", "deliver", "stop", "set_timer", "reply", "abort", "undo")
}

// String describes the action in one line, such as `deliver "ops" wake text="hello"`.
func (a Action) String() string {
	s := a.Kind.String()
	add := func(when bool, part string) {
		if when {
			s += " " + part
		}
	}
	key, text := strconv.Quote(a.Key), strconv.Quote(a.Text)
	switch a.Kind {
	case ActionSpawn:
		add(true, key)
		add(a.Agent != "", "agent="+a.Agent)
		add(a.Scope != ScopeChannel, a.Scope.String())
		add(a.Blank, "blank")
		add(a.HasFrom, "from="+strconv.Quote(a.From))
		add(a.HasNoteFrom, "note_from="+strconv.Quote(a.NoteFrom))
	case ActionAbort, ActionUndo:
		add(true, key)
		add(a.Turns > 1, "turns="+strconv.FormatUint(uint64(a.Turns), 10))
		add(a.Report, "report")
	case ActionDeliver:
		add(true, key)
		add(a.Wake, "wake")
		add(a.HasText, "text="+text)
		add(a.Thread != "", "thread="+strconv.Quote(a.Thread))
	case ActionStop:
		add(true, key)
		add(a.Text != "", "closing")
	case ActionSetTimer:
		add(true, strconv.Quote(a.Name))
		add(a.AtMS == 0, "cancel")
		add(a.AtMS != 0, "at="+strconv.FormatInt(a.AtMS, 10))
	case ActionReply:
		add(true, text)
	}
	return s
}
