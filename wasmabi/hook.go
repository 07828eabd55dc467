package wasmabi

import "github.com/ganglion-rt/ganglion/wasmabi/internal/wire"

// A Tool is a function that a module offers to models.
type Tool struct {
	Name        string
	Description string
	InputSchema string // a JSON Schema of an object; empty means no arguments
}

// HookKind says which call of a module a [Hook] is. Each but HookTool is sent only if the manifest handles it.
type HookKind string

// The kinds of hook, with what Name, Data and AtMS hold for each.
const (
	HookTool       HookKind = "tool"        // the tool's name, and its input as a JSON object
	HookStart      HookKind = "start"       // nothing
	HookSeed       HookKind = "seed"        // the key
	HookBeforeTurn HookKind = "before_turn" // nothing
	HookObserve    HookKind = "observe"     // what happened, and when
	HookTimer      HookKind = "timer"       // the timer's name, data and due time
	HookStop       HookKind = "stop"        // why
)

// A Hook is one call of a module.
type Hook struct {
	Kind       HookKind
	NowMS      int64
	Place      string // opaque: a channel and thread, or none
	Agent      string
	AuthorID   string // of the message that led to the call, like AuthorName and Text
	AuthorName string
	Text       string
	Name       string
	Data       []byte
	AtMS       int64
	Trunk      bool // the conversation to seed is a trunk
}

// A Result answers a [Hook].
type Result struct {
	Content []Block
	IsError bool // the call failed, and has no effects
}

// A Block is text, or else the Data of an image or audio.
type Block struct {
	Text     string
	Data     []byte
	MIMEType string
}

func (t *Tool) appendField(dst []byte, field byte) []byte {
	dst, mark := wire.Begin(dst, field)
	dst = wire.String(dst, 1, t.Name)
	dst = wire.String(dst, 2, t.Description)
	dst = wire.String(dst, 3, t.InputSchema)
	return wire.End(dst, mark)
}

func (t *Tool) decode(src string) error {
	r := wire.Read(src)
	for r.Next() {
		switch r.Field {
		case 1:
			t.Name = r.Text()
		case 2:
			t.Description = r.Text()
		case 3:
			t.InputSchema = r.Text()
		}
	}
	return r.Err("Tool")
}

func (h *Hook) appendTo(dst []byte) []byte {
	dst = wire.String(dst, 1, string(h.Kind))
	dst = wire.Int(dst, 2, h.NowMS)
	dst = wire.String(dst, 3, h.Place)
	dst = wire.String(dst, 4, h.Agent)
	dst = wire.String(dst, 5, h.AuthorID)
	dst = wire.String(dst, 6, h.AuthorName)
	dst = wire.String(dst, 7, h.Text)
	dst = wire.String(dst, 8, h.Name)
	dst = wire.String(dst, 9, h.Data)
	dst = wire.Int(dst, 10, h.AtMS)
	return wire.Bool(dst, 11, h.Trunk)
}

func (h *Hook) decode(src string) error {
	r := wire.Read(src)
	for r.Next() {
		switch r.Field {
		case 1:
			h.Kind = HookKind(r.Raw())
		case 2:
			h.NowMS = r.Int()
		case 3:
			h.Place = r.Raw()
		case 4:
			h.Agent = r.Raw()
		case 5:
			h.AuthorID = r.Raw()
		case 6:
			h.AuthorName = r.Raw()
		case 7:
			h.Text = r.Raw()
		case 8:
			h.Name = r.Raw()
		case 9:
			h.Data = []byte(r.Raw())
		case 10:
			h.AtMS = r.Int()
		case 11:
			h.Trunk = r.Bool()
		}
	}
	return r.Err("Hook")
}

func (res *Result) appendTo(dst []byte) []byte {
	for _, b := range res.Content {
		var mark int
		dst, mark = wire.Begin(dst, 1)
		dst = wire.String(dst, 1, b.Text)
		dst = wire.String(dst, 2, b.Data)
		dst = wire.End(wire.String(dst, 3, b.MIMEType), mark)
	}
	return wire.Bool(dst, 2, res.IsError)
}

func (res *Result) decode(src string) error {
	r := wire.Read(src)
	for r.Next() {
		switch r.Field {
		case 1:
			res.Content = append(res.Content, Block{})
			r.Fail(res.Content[len(res.Content)-1].decode(r.Raw()))
		case 2:
			res.IsError = r.Bool()
		default:
			r.Unknown()
		}
	}
	return r.Err("Result")
}

func (b *Block) decode(src string) error {
	r := wire.Read(src)
	for r.Next() {
		switch r.Field {
		case 1:
			b.Text = r.Text()
		case 2:
			b.Data = []byte(r.Raw())
		case 3:
			b.MIMEType = r.Text()
		default:
			r.Unknown()
		}
	}
	return r.Err("Block")
}
