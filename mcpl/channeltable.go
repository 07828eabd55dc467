package mcpl

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/ganglion-rt/ganglion/internal/wakeup"
	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
)

// channelRoom bounds, in bytes, what one connection may register: about 300,000 ordinary channels.
const channelRoom = 128 << 20

type registration struct {
	dialect.Descriptor
	open      bool
	postLimit int // as the server stated it in a refusal
}

func (r *registration) weight() int {
	return 300 + 2*len(r.ID) + len(r.Type) + len(r.Label) + 2*len(r.Address)
}

// A channelTable holds the channels that a server has registered on one connection.
type channelTable struct {
	openDue wakeup.Signal
	begun   chan struct{} // closed once the first request's channels are in
	begin   func()        // closes it

	mu        sync.RWMutex
	byID      map[string]*registration
	byRaw     map[string]string
	excluded  map[string]string // by either of their ids, the ids of those that the settings keep out
	weight    int
	undecided map[string]struct{} // not yet considered for opening
}

func newChannelTable() *channelTable {
	t := &channelTable{openDue: wakeup.New(), begun: make(chan struct{}), excluded: map[string]string{}}
	t.begin = sync.OnceFunc(func() { close(t.begun) })
	return t
}

// add registers a channel or updates it, and reports whether there was room.
func (t *channelTable) add(d dialect.Descriptor) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID == nil {
		t.byID, t.byRaw, t.undecided = map[string]*registration{}, map[string]string{}, map[string]struct{}{}
	}
	r, freed := &registration{Descriptor: d}, 0
	if old := t.byID[d.ID]; old != nil {
		r.open, freed = old.open, old.weight()
	}
	if t.weight-freed+r.weight() > channelRoom {
		return false
	}
	t.drop(d.ID)
	t.byID[d.ID], t.undecided[d.ID] = r, struct{}{}
	// Where channels share a raw id, as threads may with their parent, the first keeps it.
	if _, taken := t.byRaw[d.RawID]; d.RawID != "" && !taken {
		t.byRaw[d.RawID] = d.ID
	}
	t.weight += r.weight()
	return true
}

// exclude remembers a channel that may not be registered, so that what is said about it can be told.
func (t *channelTable) exclude(d dialect.Descriptor) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if weight := 100 + len(d.ID) + len(d.RawID); t.excluded[d.ID] == "" && t.weight+weight <= channelRoom {
		t.excluded[d.ID], t.excluded[cmp.Or(d.RawID, d.ID)] = d.ID, d.ID
		t.weight += weight
	}
}

// named returns the id of the channel that has a name as its id or its raw id, or "".
func (t *channelTable) named(name string) string {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.byID[name] != nil {
		return name
	}
	return cmp.Or(t.byRaw[name], t.excluded[name])
}

func (t *channelTable) remove(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drop(id)
}

func (t *channelTable) drop(id string) {
	if r := t.byID[id]; r != nil {
		t.weight -= r.weight()
		delete(t.byID, id)
		delete(t.undecided, id)
		if t.byRaw[r.RawID] == id {
			delete(t.byRaw, r.RawID)
		}
	}
}

func (t *channelTable) get(id string) (registration, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if r := t.byID[id]; r != nil {
		return *r, true
	}
	return registration{}, false
}

func (t *channelTable) find(id string) (dialect.Descriptor, bool) {
	r, ok := t.get(id)
	return r.Descriptor, ok
}

// locate returns the registered channel that a message names, in any of the ways that servers have.
func (t *channelTable) locate(m *dialect.Message) (dialect.Descriptor, bool) {
	id := cmp.Or(scopeOf(m), m.ChannelID)
	if id == "" {
		t.mu.RLock()
		id = cmp.Or(t.byRaw[m.RawChannel], m.RawChannel)
		t.mu.RUnlock()
	}
	return t.find(id)
}

func (t *channelTable) update(id string, change func(*registration)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r := t.byID[id]; r != nil {
		change(r)
	}
}

// all returns the channels, sorted by id.
func (t *channelTable) all() []registration {
	t.mu.RLock()
	list := make([]registration, 0, len(t.byID))
	for _, r := range t.byID {
		list = append(list, *r)
	}
	t.mu.RUnlock()
	slices.SortFunc(list, func(a, b registration) int { return cmp.Compare(a.ID, b.ID) })
	return list
}

func (t *channelTable) count() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.byID)
}

// untouched reports whether nothing has ever been registered.
func (t *channelTable) untouched() bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.byID == nil
}

// reconsider has channels considered for opening again: all of them, if none is named.
func (t *channelTable) reconsider(ids ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if ids == nil {
		ids = slices.Collect(maps.Keys(t.byID))
	}
	for _, id := range ids {
		if t.byID[id] != nil {
			t.undecided[id] = struct{}{}
		}
	}
	t.openDue.Raise()
}

func (t *channelTable) takeUndecided() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	ids := slices.Sorted(maps.Keys(t.undecided))
	t.undecided = map[string]struct{}{} // an emptied map would still cost its old size to go through
	return ids
}
