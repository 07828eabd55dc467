package wasmabi

import "errors"

var errRoute = errors.New("the Route is malformed")

// A field's key is the message that it is in, its number and its wire type.
const (
	inRoute = iota << 8
	inChannel
	inBinding
	inMessage
	inPair
	inTimer
	inArmed
	inHandover
	inAttachment

	varint, fixed64, sized, fixed32 = 0, 1, 2, 5
)

// decode is most of what a Go policy spends on an event, and in WebAssembly each call and each field of a struct
// costs several checked accesses to memory. So it reads all the nested messages in one loop that calls nothing.
func (rt *Route) decode(src string) error {
	m := rt.Message
	if m == nil {
		m = new(Message)
	}
	*m = Message{Tags: m.Tags[:0], Metadata: m.Metadata[:0], Attachments: m.Attachments[:0]}
	*rt = Route{Bindings: rt.Bindings[:0], Timers: rt.Timers[:0]}

	in, end, messageEnd := uint64(inRoute), len(src), 0
	for pos := 0; pos < len(src); {
		if pos == end {
			if (in == inPair || in == inAttachment) && pos < messageEnd {
				in, end = inMessage, messageEnd
			} else {
				in, end = inRoute, len(src)
			}
		}
		var tag, value uint64
		if tag, pos = uvarint(src, pos, end); tag < 8 {
			return errRoute
		}
		switch tag & 7 {
		case varint, sized:
			value, pos = uvarint(src, pos, end)
		case fixed64:
			pos += 8
		case fixed32:
			pos += 4
		default:
			return errRoute
		}
		start := pos
		if pos > end || tag&7 == sized && value > uint64(end-pos) {
			return errRoute
		} else if tag&7 == sized {
			pos += int(value)
		}

		switch text := src[start:pos]; in | min(tag, 0xff) {
		case inRoute | 1<<3 | varint:
			rt.NowMS = int64(value)
		case inRoute | 2<<3 | sized:
			in, end, pos = inChannel, pos, start
		case inRoute | 3<<3 | sized:
			in, end, pos = inBinding, pos, start
			rt.Bindings = append(rt.Bindings, Binding{})
		case inRoute | 4<<3 | sized:
			rt.State = []byte(text)
		case inRoute | 5<<3 | sized:
			in, end, messageEnd, pos = inMessage, pos, pos, start
			rt.Message = m
		case inRoute | 6<<3 | sized:
			in, end, pos = inTimer, pos, start
			rt.Timer = new(Timer)
		case inRoute | 7<<3 | varint:
			rt.Seed = value
		case inRoute | 8<<3 | sized:
			in, end, pos = inArmed, pos, start
			rt.Timers = append(rt.Timers, ArmedTimer{})
		case inRoute | 9<<3 | sized:
			in, end, pos = inHandover, pos, start
			rt.Handover = new(Handover)
		case inRoute | 10<<3 | sized:
			rt.Data = text

		case inChannel | 1<<3 | sized:
			rt.Channel.Server = text
		case inChannel | 2<<3 | sized:
			rt.Channel.ID = text
		case inChannel | 3<<3 | varint:
			rt.Channel.Kind = ChannelKind(value)
		case inChannel | 4<<3 | sized:
			rt.Channel.Label = text
		case inChannel | 5<<3 | sized:
			rt.Channel.Platform = text

		case inBinding | 1<<3 | sized:
			last(rt.Bindings).Key = text
		case inBinding | 2<<3 | sized:
			last(rt.Bindings).Agent = text
		case inBinding | 3<<3 | varint:
			last(rt.Bindings).Generation = uint32(value)
		case inBinding | 4<<3 | varint:
			last(rt.Bindings).LastDeliveryMS = int64(value)
		case inBinding | 5<<3 | varint:
			last(rt.Bindings).LastWakeMS = int64(value)
		case inBinding | 6<<3 | varint:
			last(rt.Bindings).Scope = Scope(value)
		case inBinding | 7<<3 | varint:
			last(rt.Bindings).HandedOver = value != 0

		case inMessage | 1<<3 | sized:
			m.ID = text
		case inMessage | 2<<3 | sized:
			m.Thread = text
		case inMessage | 3<<3 | sized:
			m.AuthorID = text
		case inMessage | 4<<3 | sized:
			m.AuthorName = text
		case inMessage | 5<<3 | sized:
			m.Text = text
		case inMessage | 6<<3 | sized:
			m.Tags = append(m.Tags, text)
		case inMessage | 7<<3 | sized:
			in, end, pos = inPair, pos, start
			m.Metadata = append(m.Metadata, Pair{})
		case inMessage | 8<<3 | varint:
			m.AcceptedMS = int64(value)
		case inMessage | 9<<3 | sized:
			m.Module = text
		case inMessage | 10<<3 | sized:
			m.FeatureSet = text
		case inMessage | 11<<3 | varint:
			m.Truncated = value != 0
		case inMessage | 12<<3 | sized:
			in, end, pos = inAttachment, pos, start
			m.Attachments = append(m.Attachments, Attachment{})

		case inAttachment | 1<<3 | sized:
			last(m.Attachments).Type = text
		case inAttachment | 2<<3 | sized:
			last(m.Attachments).MIMEType = text
		case inAttachment | 3<<3 | varint:
			last(m.Attachments).Size = int64(value)
		case inAttachment | 4<<3 | sized:
			last(m.Attachments).Name = text
		case inHandover | 1<<3 | sized:
			rt.Handover.Key = text
		case inHandover | 2<<3 | sized:
			rt.Handover.Agent = text

		case inPair | 1<<3 | sized:
			last(m.Metadata).Key = text
		case inPair | 2<<3 | sized:
			last(m.Metadata).Value = text
		case inTimer | 1<<3 | sized:
			rt.Timer.Name = text
		case inArmed | 1<<3 | sized:
			last(rt.Timers).Name = text
		case inArmed | 2<<3 | varint:
			last(rt.Timers).AtMS = int64(value)
		}
	}
	return nil
}

func last[T any](list []T) *T { return &list[len(list)-1] }

// uvarint is small enough to inline. For one that is cut short, it returns a position past end.
func uvarint(src string, pos, end int) (value uint64, next int) {
	for shift := 0; pos < end; shift += 7 {
		b := src[pos]
		pos++
		if value |= uint64(b&0x7f) << (shift & 63); b < 0x80 {
			return value, pos
		}
	}
	return 0, end + 1
}
