package dialect

import (
	"cmp"
	"encoding/json"
	"errors"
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
	Invalid   bool
}

// Descriptors reads an array of descriptors. One that is absent is empty.
func Descriptors(array gjson.Result) (list []Descriptor, err error) {
	if array.Type != gjson.Null && !array.IsArray() {
		return nil, errors.New("channels must be an array of descriptors")
	}
	each(array, func(object gjson.Result) bool {
		if len(list) == maxDescriptors {
			err = fmt.Errorf("more than %d channels in one request", maxDescriptors)
			return false
		}
		list = append(list, descriptor(object))
		return true
	})
	return list, err
}

func descriptor(object gjson.Result) (d Descriptor) {
	sign := func(name string, value gjson.Result) { d.Kind = max(d.Kind, kindOf(name, value)) }
	members(object, func(name string, value gjson.Result) {
		switch name {
		case "id":
			d.ID = word(value)
		case "type":
			d.Type = Clip(value.Str, 100)
		case "label":
			d.Label = Clip(value.Str, 256)
		case "direction":
			d.Direction = Clip(value.Str, 20)
		case "address":
			d.Address, d.RawID = json.RawMessage(value.Raw), word(value.Get("channelId"))
			members(value, sign)
		case "metadata":
			members(value, sign)
		default:
			sign(name, value)
		}
	})
	if d.ID == "" || len(d.ID) > maxID || len(d.Address) > maxAddress {
		return Descriptor{ID: Clip(d.ID, maxID), Invalid: true}
	}
	return d
}

// Removed reads the ids of removed channels, which may also come as descriptors.
func Removed(array gjson.Result) (ids []string) {
	each(array, func(element gjson.Result) bool {
		ids = append(ids, cmp.Or(word(element), word(element.Get("id"))))
		return len(ids) < maxDescriptors
	})
	return ids
}
