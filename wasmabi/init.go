package wasmabi

import (
	"strconv"

	"github.com/ganglion-rt/ganglion/wasmabi/internal/wire"
)

// Version is the version of the ABI that this package speaks.
const Version = 1

// Init is the first request on every instance.
type Init struct {
	Config   []byte   // the guest's table from the configuration, as a JSON object
	Agents   []string // the configured agents, the default one first
	Entry    string   // which guest to be, for a binary that holds several
	Features []string // what the host offers beyond the first edition
	Limits   DecisionLimits
}

// DecisionLimits tells a policy what its decisions must stay within. A zero field is a limit that was not stated.
type DecisionLimits struct {
	Actions    int // in one decision
	StateBytes int // on one channel, like the rest
	Timers     int
	Bindings   int
}

// Role says what a guest is for.
type Role int32

// The roles.
const (
	RolePolicy Role = iota + 1
	RoleModule
)

// String returns "policy" or "module".
func (r Role) String() string { return enumName(int32(r), "unspecified", "policy", "module") }

// A Manifest answers [Init].
type Manifest struct {
	Name     string // owns state and timers
	Version  string
	Role     Role
	Requires []string // features and permissions; the guest is refused at load if one is unmet
	Handles  []string // the optional calls and events that it wants
	Tools    []Tool   // a module's
}

func enumName(value int32, names ...string) string {
	if value < 0 || int(value) >= len(names) {
		return strconv.Itoa(int(value))
	}
	return names[value]
}

func (in *Init) appendTo(dst []byte) []byte {
	dst = wire.String(dst, 1, in.Config)
	dst = wire.Strings(dst, 2, in.Agents)
	dst = wire.String(dst, 3, in.Entry)
	dst = wire.Strings(dst, 4, in.Features)
	dst, mark := wire.Begin(dst, 5)
	dst = wire.Int(dst, 1, int64(in.Limits.Actions))
	dst = wire.Int(dst, 2, int64(in.Limits.StateBytes))
	dst = wire.Int(dst, 3, int64(in.Limits.Timers))
	dst = wire.Int(dst, 4, int64(in.Limits.Bindings))
	return wire.End(dst, mark)
}

func (in *Init) decode(src string) error {
	r := wire.Read(src)
	for r.Next() {
		switch r.Field {
		case 1:
			in.Config = []byte(r.Raw())
		case 2:
			in.Agents = append(in.Agents, r.Raw())
		case 3:
			in.Entry = r.Raw()
		case 4:
			in.Features = append(in.Features, r.Raw())
		case 5:
			r.Fail(in.Limits.decode(r.Raw()))
		}
	}
	return r.Err("Init")
}

func (l *DecisionLimits) decode(src string) error {
	r := wire.Read(src)
	for r.Next() {
		switch r.Field {
		case 1:
			l.Actions = int(r.Int())
		case 2:
			l.StateBytes = int(r.Int())
		case 3:
			l.Timers = int(r.Int())
		case 4:
			l.Bindings = int(r.Int())
		}
	}
	return r.Err("DecisionLimits")
}

func (m *Manifest) appendTo(dst []byte) []byte {
	dst = wire.String(dst, 1, m.Name)
	dst = wire.String(dst, 2, m.Version)
	dst = wire.Int(dst, 3, int64(m.Role))
	dst = wire.Strings(dst, 4, m.Requires)
	dst = wire.Strings(dst, 5, m.Handles)
	for i := range m.Tools {
		dst = m.Tools[i].appendField(dst, 6)
	}
	return dst
}

// decode skips unknown fields: a guest that cannot do without a newer host says so in Requires.
func (m *Manifest) decode(src string) error {
	r := wire.Read(src)
	for r.Next() {
		switch r.Field {
		case 1:
			m.Name = r.Text()
		case 2:
			m.Version = r.Text()
		case 3:
			m.Role = Role(r.Int())
		case 4:
			m.Requires = append(m.Requires, r.Text())
		case 5:
			m.Handles = append(m.Handles, r.Text())
		case 6:
			m.Tools = append(m.Tools, Tool{})
			r.Fail(m.Tools[len(m.Tools)-1].decode(r.Raw()))
		}
	}
	return r.Err("Manifest")
}
