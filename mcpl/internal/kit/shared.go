package kit

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
)

// A mirror has the host keep a copy of the state's cursors and channels, for a server that may next run on another machine.
// A nil mirror does nothing.
type mirror struct {
	life context.Context
	host *Host
}

// A key is the account, one of these words and a name, on a line each. A channel's value is its kind, a space and its label.
const cursorRow, channelRow = "cursor", "channel"

func (m *mirror) key(row, name string) string { return m.host.state.account + "\n" + row + "\n" + name }

// set stores values by name. An empty one is deleted.
func (m *mirror) set(row string, values map[string]string) error {
	return m.setRows(map[string]map[string]string{row: values})
}

// setRows is set for several kinds of row, in one request.
func (m *mirror) setRows(rows map[string]map[string]string) (err error) {
	if m == nil {
		return nil
	}
	keyed := map[string]string{}
	for row, values := range rows {
		for name, value := range values {
			keyed[m.key(row, name)] = value
		}
	}
	if len(keyed) > 0 {
		_, err = m.host.call(m.life, dialect.CursorsMethod, dialect.CursorRequest{Set: keyed})
	}
	return err
}

func channelValues(channels []Channel) map[string]string {
	values := map[string]string{}
	for _, c := range channels {
		values[c.ID] = string(c.Kind) + " " + c.keptLabel()
	}
	return values
}

// restore makes the state what the host has, and returns the channels. If the host has nothing, as after a move to a
// cluster, it gets the state.
func (m *mirror) restore() ([]Channel, error) {
	cursors, channels := map[string]string{}, []Channel{}
	for after := ""; ; {
		answer, err := m.host.call(m.life, dialect.CursorsMethod, dialect.CursorRequest{After: after})
		var page dialect.CursorResult
		if err == nil {
			err = json.Unmarshal([]byte(answer.Raw), &page)
		}
		if err != nil {
			return nil, err
		} else if len(page.Cursors) == 0 {
			break
		}
		for key, value := range page.Cursors {
			after = max(after, key)
			if name, found := strings.CutPrefix(key, m.key(cursorRow, "")); found {
				cursors[name] = value
			} else if id, found := strings.CutPrefix(key, m.key(channelRow, "")); found {
				kind, label, _ := strings.Cut(value, " ")
				channels = append(channels, Channel{ID: id, Label: label, Kind: Kind(kind)})
			}
		}
	}
	if len(cursors)+len(channels) == 0 {
		return m.seed()
	}
	return channels, m.host.state.replace(cursors, channels)
}

func (m *mirror) seed() ([]Channel, error) {
	cursors, cursorsErr := m.host.state.cursors("")
	channels, channelsErr := m.host.state.channels()
	if err := errors.Join(cursorsErr, channelsErr); err != nil {
		return nil, err
	}
	return channels, m.setRows(map[string]map[string]string{cursorRow: cursors, channelRow: channelValues(channels)})
}
