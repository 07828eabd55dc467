package dialect

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"
)

const (
	maxAddress     = 16 << 10
	maxDescriptors = 250_000
)

// Kind says what sort of place a channel is. Where signs disagree, the greater kind is right: servers mark a group of
// direct messages as a direct message too.
type Kind uint8

// The kinds of channel.
const (
	KindChannel Kind = iota
	KindDM
	KindGroupDM
)

// kindOf returns what one member of a descriptor's or a message's metadata says about the channel.
func kindOf(name string, value gjson.Result) Kind {
	switch name {
	case "isDM", "is_im":
		if value.Type == gjson.True {
			return KindDM
		}
	case "is_mpim":
		if value.Type == gjson.True {
			return KindGroupDM
		}
	case "chatType", "channelType", "channel_type", "kind":
		switch value.Str {
		case "dm", "im":
			return KindDM
		case "mpim", "group_dm":
			return KindGroupDM
		}
	}
	return KindChannel
}

// A Descriptor describes a channel.
type Descriptor struct {
	ID        string
	Type      string
	Label     string
	Direction string
	Kind      Kind
	Address   json.RawMessage
	RawID     string // the platform's own id, by which pushes may name the channel
	Targeted  bool   // a post names its thread or the root, and its receipt says where it landed
	Invalid   bool
}

// Registration reads the descriptors of a channels/register, a channels/changed, or the answer to a channels/list.
func Registration(params gjson.Result) (list []Descriptor, flaw *Flaw) {
	for _, field := range []string{"channels", "added", "updated"} {
		array := params.Get(field)
		if array.Type != gjson.Null && !array.IsArray() {
			return nil, &Flaw{Field: field, Reason: "must be an array of descriptors"}
		}
		eachElement(array, func(object gjson.Result) bool {
			list = append(list, descriptor(object))
			return len(list) <= maxDescriptors
		})
		if len(list) > maxDescriptors {
			return nil, &Flaw{Field: field, Reason: fmt.Sprintf("more than %d channels in one request", maxDescriptors)}
		}
	}
	return list, nil
}

func descriptor(object gjson.Result) (d Descriptor) {
	sign := func(name string, value gjson.Result) { d.Kind = max(d.Kind, kindOf(name, value)) }
	eachMember(object, func(name string, value gjson.Result) {
		switch name {
		case "id":
			d.ID = word(value)
		case "type":
			d.Type = OneLine(value.Str, 100)
		case "label":
			d.Label = OneLine(value.Str, 256)
		case "direction":
			d.Direction = OneLine(value.Str, 20)
		case "address":
			d.Address, d.RawID = json.RawMessage(value.Raw), word(value.Get("channelId"))
			eachMember(value, sign)
		case "capabilities":
			target := value.Get("publish.target").Str
			d.Targeted = target == "exact" || target == "root"
		case "metadata":
			eachMember(value, sign)
		default:
			sign(name, value)
		}
	})
	if d.ID == "" || len(d.ID) > maxID || len(d.Address) > maxAddress {
		return Descriptor{ID: OneLine(d.ID, maxID), Invalid: true}
	}
	return d
}

// Removed reads the ids of removed channels, which may also come as descriptors.
func Removed(array gjson.Result) (ids []string) {
	eachElement(array, func(element gjson.Result) bool {
		ids = append(ids, cmp.Or(word(element), word(element.Get("id"))))
		return len(ids) < maxDescriptors
	})
	return ids
}
