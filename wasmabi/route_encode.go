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
	if h := rt.Handover; h != nil {
		dst, mark = wire.Begin(dst, 9)
		dst = wire.End(wire.String(wire.String(dst, 1, h.Key), 2, h.Agent), mark)
	}
	return wire.String(dst, 10, rt.Data)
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
	for i := range m.Attachments {
		dst = m.Attachments[i].appendField(dst, 12)
	}
	return wire.End(dst, mark)
}

func (a *Attachment) appendField(dst []byte, field byte) []byte {
	dst, mark := wire.Begin(dst, field)
	dst = wire.String(dst, 1, a.Type)
	dst = wire.String(dst, 2, a.MIMEType)
	dst = wire.Int(dst, 3, a.Size)
	dst = wire.String(dst, 4, a.Name)
	return wire.End(dst, mark)
}

func appendPairs(dst []byte, field byte, pairs []Pair) []byte {
	for _, p := range pairs {
		var mark int
		dst, mark = wire.Begin(dst, field)
		dst = wire.End(wire.String(wire.String(dst, 1, p.Key), 2, p.Value), mark)
	}
	return dst
}

func (b *Binding) appendField(dst []byte, field byte) []byte {
	dst, mark := wire.Begin(dst, field)
	dst = wire.String(dst, 1, b.Key)
	dst = wire.String(dst, 2, b.Agent)
	dst = wire.Uint(dst, 3, uint64(b.Generation))
	dst = wire.Int(dst, 4, b.LastDeliveryMS)
	dst = wire.Int(dst, 5, b.LastWakeMS)
	dst = wire.Int(dst, 6, int64(b.Scope))
	dst = wire.Bool(dst, 7, b.HandedOver)
	return wire.End(dst, mark)
}
