package wasmabi

import "github.com/ganglion-rt/ganglion/wasmabi/internal/wire"

func (rt *Route) appendTo(dst []byte) []byte {
	dst = wire.Int(dst, 1, rt.NowMS)
	dst = rt.Channel.appendField(dst, 2)
	for i := range rt.Bindings {
		dst = rt.Bindings[i].appendField(dst, 3)
	}
	dst = wire.String(dst, 4, rt.State)
	var mark int
	if rt.Message != nil {
		dst = rt.Message.appendField(dst, 5)
	} else if rt.Timer != nil {
		dst, mark = wire.Begin(dst, 6)
		dst = wire.End(wire.String(dst, 1, rt.Timer.Name), mark)
	}
	dst = wire.Uint(dst, 7, rt.Seed)
	for _, t := range rt.Timers {
		dst, mark = wire.Begin(dst, 8)
		dst = wire.End(wire.Int(wire.String(dst, 1, t.Name), 2, t.AtMS), mark)
	}
	return dst
}

func (rt *Route) decode(src string) error {
	message := rt.Message
	*rt = Route{Bindings: rt.Bindings[:0], Timers: rt.Timers[:0]}
	r := wire.Read(src)
	for r.Next() {
		var err error
		switch r.Field {
		case 1:
			rt.NowMS = r.Int()
		case 2:
			err = rt.Channel.decode(r.Raw())
		case 3:
			rt.Bindings = append(rt.Bindings, Binding{})
			err = rt.Bindings[len(rt.Bindings)-1].decode(r.Raw())
		case 4:
			rt.State = []byte(r.Raw())
		case 5:
			if rt.Message = message; message == nil {
				rt.Message = new(Message)
			}
			err = rt.Message.decode(r.Raw())
		case 6:
			var fired ArmedTimer
			err = fired.decode(r.Raw())
			rt.Timer = &Timer{Name: fired.Name}
		case 7:
			rt.Seed = r.Uint()
		case 8:
			rt.Timers = append(rt.Timers, ArmedTimer{})
			err = rt.Timers[len(rt.Timers)-1].decode(r.Raw())
		}
		if err != nil {
			r.Fail(err)
		}
	}
	return r.Err("Route")
}

func (c *Channel) appendField(dst []byte, field byte) []byte {
	dst, mark := wire.Begin(dst, field)
	dst = wire.String(dst, 1, c.Server)
	dst = wire.String(dst, 2, c.ID)
	dst = wire.Int(dst, 3, int64(c.Kind))
	dst = wire.String(dst, 4, c.Label)
	dst = wire.String(dst, 5, c.Platform)
	return wire.End(dst, mark)
}

func (c *Channel) decode(src string) error {
	r := wire.Read(src)
	for r.Next() {
		switch r.Field {
		case 1:
			c.Server = r.Raw()
		case 2:
			c.ID = r.Raw()
		case 3:
			c.Kind = ChannelKind(r.Int())
		case 4:
			c.Label = r.Raw()
		case 5:
			c.Platform = r.Raw()
		}
	}
	return r.Err("Channel")
}

func (m *Message) appendField(dst []byte, field byte) []byte {
	dst, mark := wire.Begin(dst, field)
	dst = wire.String(dst, 1, m.ID)
	dst = wire.String(dst, 2, m.Thread)
	dst = wire.String(dst, 3, m.AuthorID)
	dst = wire.String(dst, 4, m.AuthorName)
	dst = wire.String(dst, 5, m.Text)
	dst = wire.Strings(dst, 6, m.Tags)
	dst = appendPairs(dst, 7, m.Metadata)
	dst = wire.Int(dst, 8, m.AcceptedMS)
	dst = wire.String(dst, 9, m.Module)
	dst = wire.String(dst, 10, m.FeatureSet)
	dst = wire.Bool(dst, 11, m.Truncated)
	return wire.End(dst, mark)
}

func (m *Message) decode(src string) error {
	*m = Message{Tags: m.Tags[:0], Metadata: m.Metadata[:0]}
	r := wire.Read(src)
	for r.Next() {
		switch r.Field {
		case 1:
			m.ID = r.Raw()
		case 2:
			m.Thread = r.Raw()
		case 3:
			m.AuthorID = r.Raw()
		case 4:
			m.AuthorName = r.Raw()
		case 5:
			m.Text = r.Raw()
		case 6:
			m.Tags = append(m.Tags, r.Raw())
		case 7:
			m.Metadata = readPair(&r, m.Metadata)
		case 8:
			m.AcceptedMS = r.Int()
		case 9:
			m.Module = r.Raw()
		case 10:
			m.FeatureSet = r.Raw()
		case 11:
			m.Truncated = r.Bool()
		}
	}
	return r.Err("Message")
}

func appendPairs(dst []byte, field byte, pairs []Pair) []byte {
	for _, p := range pairs {
		var mark int
		dst, mark = wire.Begin(dst, field)
		dst = wire.End(wire.String(wire.String(dst, 1, p.Key), 2, p.Value), mark)
	}
	return dst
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

func (t *ArmedTimer) decode(src string) error {
	r := wire.Read(src)
	for r.Next() {
		switch r.Field {
		case 1:
			t.Name = r.Raw()
		case 2:
			t.AtMS = r.Int()
		}
	}
	return r.Err("Timer")
}

func (b *Binding) appendField(dst []byte, field byte) []byte {
	dst, mark := wire.Begin(dst, field)
	dst = wire.String(dst, 1, b.Key)
	dst = wire.String(dst, 2, b.Agent)
	dst = wire.Uint(dst, 3, uint64(b.Generation))
	dst = wire.Int(dst, 4, b.LastDeliveryMS)
	dst = wire.Int(dst, 5, b.LastWakeMS)
	dst = wire.Int(dst, 6, int64(b.Scope))
	return wire.End(dst, mark)
}

func (b *Binding) decode(src string) error {
	r := wire.Read(src)
	for r.Next() {
		switch r.Field {
		case 1:
			b.Key = r.Raw()
		case 2:
			b.Agent = r.Raw()
		case 3:
			b.Generation = uint32(r.Uint())
		case 4:
			b.LastDeliveryMS = r.Int()
		case 5:
			b.LastWakeMS = r.Int()
		case 6:
			b.Scope = Scope(r.Int())
		}
	}
	return r.Err("Binding")
}
