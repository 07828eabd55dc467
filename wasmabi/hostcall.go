package wasmabi

import "github.com/ganglion-rt/ganglion/wasmabi/internal/wire"

// HostCallKind says which call a [HostCall] is.
type HostCallKind int32

// The kinds of host call, each with the fields of [HostCall] that it uses. Each is its field's number in abi.proto.
const (
	HostGet           HostCallKind = iota + 1 // Key
	HostPut                                   // Key, Value
	HostDelete                                // Key
	HostList                                  // Key as the prefix, After, Limit
	HostSetTimer                              // Key as the name, AtMS, Value as the data
	HostEmit                                  // Place, Text, Tags, ID
	HostHTTP                                  // Method, URL, Headers, Value as the body
	HostSetPolicyData                         // Value
)

// A HostCall is what a module asks of the host during a [Hook].
type HostCall struct {
	Kind    HostCallKind
	Key     string
	Value   []byte
	After   string
	Limit   int64
	AtMS    int64
	Place   string
	Text    string
	Tags    []string
	ID      string
	Method  string
	URL     string
	Headers []Pair
}

// A HostAnswer answers a [HostCall].
type HostAnswer struct {
	Error   string // the call was refused or failed
	Found   bool
	Value   []byte // of a key, or the body of an HTTP response
	Entries []Entry
	More    bool
	Status  int
	Headers []Pair
}

// An Entry is a key of a module's state, and its value.
type Entry struct {
	Key   string
	Value []byte
}

// AppendTo appends the call's encoding to dst.
func (c *HostCall) AppendTo(dst []byte) []byte {
	dst, mark := wire.Begin(dst, byte(c.Kind))
	switch c.Kind {
	case HostGet, HostPut, HostDelete:
		dst = wire.String(dst, 1, c.Key)
		dst = wire.String(dst, 2, c.Value)
	case HostList:
		dst = wire.String(dst, 1, c.Key)
		dst = wire.String(dst, 2, c.After)
		dst = wire.Int(dst, 3, c.Limit)
	case HostSetTimer:
		dst = wire.String(dst, 1, c.Key)
		dst = wire.Int(dst, 2, c.AtMS)
		dst = wire.String(dst, 3, c.Value)
	case HostEmit:
		dst = wire.String(dst, 1, c.Place)
		dst = wire.String(dst, 2, c.Text)
		dst = wire.Strings(dst, 3, c.Tags)
		dst = wire.String(dst, 4, c.ID)
	case HostHTTP:
		dst = wire.String(dst, 1, c.Method)
		dst = wire.String(dst, 2, c.URL)
		dst = appendPairs(dst, 3, c.Headers)
		dst = wire.String(dst, 4, c.Value)
	case HostSetPolicyData:
		dst = wire.String(dst, 1, c.Value)
	}
	return wire.End(dst, mark)
}

// Unmarshal decodes a host call strictly. It keeps no reference to src.
func (c *HostCall) Unmarshal(src []byte) error {
	*c = HostCall{}
	r := wire.Read(string(src))
	for r.Next() {
		switch {
		case r.Field > uint64(HostSetPolicyData):
			r.Unknown()
		case c.Kind != 0:
			r.Reject("is a second kind")
		default:
			c.Kind = HostCallKind(r.Field)
			r.Fail(c.decodeKind(r.Raw()))
		}
	}
	if c.Kind == 0 {
		r.Fail(errNoKind)
	}
	return r.Err("HostCall")
}

func (c *HostCall) decodeKind(src string) error {
	r := wire.Read(src)
	for r.Next() {
		switch kind, field := c.Kind, r.Field; {
		case kind <= HostSetTimer && field == 1:
			c.Key = r.Text()
		case kind <= HostDelete && field == 2, kind == HostSetTimer && field == 3, kind == HostHTTP && field == 4,
			kind == HostSetPolicyData && field == 1:
			c.Value = []byte(r.Raw())
		case kind == HostList && field == 2:
			c.After = r.Text()
		case kind == HostList && field == 3:
			c.Limit = r.Int()
		case kind == HostSetTimer && field == 2:
			c.AtMS = r.Int()
		case kind == HostEmit && field == 1:
			c.Place = r.Text()
		case kind == HostEmit && field == 2:
			c.Text = r.Text()
		case kind == HostEmit && field == 3:
			c.Tags = append(c.Tags, r.Text())
		case kind == HostEmit && field == 4:
			c.ID = r.Text()
		case kind == HostHTTP && field == 1:
			c.Method = r.Text()
		case kind == HostHTTP && field == 2:
			c.URL = r.Text()
		case kind == HostHTTP && field == 3:
			c.Headers = readPair(&r, c.Headers)
		default:
			r.Unknown()
		}
	}
	return r.Err(enumName(int32(c.Kind), "", "get", "put", "delete", "list", "set_timer", "emit", "http", "set_policy_data"))
}

// AppendTo appends the answer's encoding to dst.
func (a *HostAnswer) AppendTo(dst []byte) []byte {
	dst = wire.String(dst, 1, a.Error)
	dst = wire.Bool(dst, 2, a.Found)
	dst = wire.String(dst, 3, a.Value)
	for _, e := range a.Entries {
		var mark int
		dst, mark = wire.Begin(dst, 4)
		dst = wire.End(wire.String(wire.String(dst, 1, e.Key), 2, e.Value), mark)
	}
	dst = wire.Bool(dst, 5, a.More)
	dst = wire.Int(dst, 6, int64(a.Status))
	return appendPairs(dst, 7, a.Headers)
}

// Unmarshal decodes an answer, skipping the fields that it does not know. It keeps no reference to src.
func (a *HostAnswer) Unmarshal(src []byte) error {
	*a = HostAnswer{}
	r := wire.Read(string(src))
	for r.Next() {
		switch r.Field {
		case 1:
			a.Error = r.Raw()
		case 2:
			a.Found = r.Bool()
		case 3:
			a.Value = []byte(r.Raw())
		case 4:
			entry := readPair(&r, nil)[0] // the two messages are alike on the wire
			a.Entries = append(a.Entries, Entry{entry.Key, []byte(entry.Value)})
		case 5:
			a.More = r.Bool()
		case 6:
			a.Status = int(r.Int())
		case 7:
			a.Headers = readPair(&r, a.Headers)
		}
	}
	return r.Err("HostAnswer")
}

// readPair adds the current field of outer to pairs.
func readPair(outer *wire.Reader, pairs []Pair) []Pair {
	var p Pair
	r := wire.Read(outer.Raw())
	for r.Next() {
		switch r.Field {
		case 1:
			p.Key = r.Raw()
		case 2:
			p.Value = r.Raw()
		}
	}
	outer.Fail(r.Err("Pair"))
	return append(pairs, p)
}
