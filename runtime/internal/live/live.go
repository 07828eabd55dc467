// Package live holds the answers that models are writing now, for readers who follow them. A turn writes to its [Draft]
// and never waits for a reader. A reader has no queue: it is cued, and reads the draft from where it left off.
package live

import (
	"sync"

	"github.com/ganglion-rt/ganglion/internal/wakeup"
	"github.com/ganglion-rt/ganglion/modules"
)

// maxDraft bounds a draft, in bytes. Readers get the rest of a longer answer from the store.
const maxDraft = 1 << 20

// A Board has the drafts of the turns that have a worker. The zero value is ready, and safe for concurrent use.
type Board struct {
	mu       sync.Mutex
	drafts   map[int64]*Draft // by turn
	watchers map[modules.Channel]map[*Watcher]struct{}
	versions int64
}

// A Draft is the text so far of a turn's present request. A nil Draft keeps nothing.
type Draft struct {
	board   *Board
	turn    int64
	channel modules.Channel
	version int64 // changes whenever the text starts again
	text    []byte
}

// Open adds the draft of a turn that answers on a channel.
func (b *Board) Open(turn int64, channel modules.Channel) *Draft {
	d := &Draft{board: b, turn: turn, channel: channel}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.drafts == nil {
		b.drafts = map[int64]*Draft{}
	}
	b.drafts[turn] = d
	d.restart()
	return d
}

// Writer returns a function that adds to the draft until that is discarded, since a model may outlast its request.
func (d *Draft) Writer() func(string) {
	if d == nil {
		return func(string) {}
	}
	b := d.board
	b.mu.Lock()
	defer b.mu.Unlock()
	version, full := d.version, false
	return func(piece string) {
		b.mu.Lock()
		defer b.mu.Unlock()
		if full = full || len(d.text)+len(piece) > maxDraft; piece != "" && d.version == version && !full {
			d.text = append(d.text, piece...)
			b.cue(d.channel, false)
		}
	}
}

// Discard empties the draft after a step that did not end its turn.
func (d *Draft) Discard() {
	if d == nil {
		return
	}
	d.board.mu.Lock()
	defer d.board.mu.Unlock()
	d.restart()
}

// Close takes the draft off the board.
func (d *Draft) Close() {
	d.board.mu.Lock()
	defer d.board.mu.Unlock()
	delete(d.board.drafts, d.turn)
	d.restart()
}

func (d *Draft) restart() {
	d.board.versions++
	d.version, d.text = d.board.versions, nil
	d.board.cue(d.channel, true)
}

func (b *Board) cue(channel modules.Channel, stepped bool) {
	for w := range b.watchers[channel] {
		w.stepped = w.stepped || stepped
		w.cues.Raise()
	}
}

// A Watcher follows the drafts of one channel.
type Watcher struct {
	board   *Board
	channel modules.Channel
	cues    wakeup.Signal
	stepped bool
}

// Watch returns a watcher, which must be closed.
func (b *Board) Watch(channel modules.Channel) *Watcher {
	w := &Watcher{board: b, channel: channel, cues: wakeup.New()}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.watchers == nil {
		b.watchers = map[modules.Channel]map[*Watcher]struct{}{}
	}
	if b.watchers[channel] == nil {
		b.watchers[channel] = map[*Watcher]struct{}{}
	}
	b.watchers[channel][w] = struct{}{}
	return w
}

// Cues has a value whenever there may be more to read.
func (w *Watcher) Cues() <-chan struct{} { return w.cues }

// A View is a draft at one moment.
type View struct {
	Stepped bool   // a turn of the channel has taken a step since the last read, so the store has news
	Version int64  // 0 if the turn has no draft
	Text    []byte // must not be changed; within a version it only grows
}

// Read returns a turn's draft.
func (w *Watcher) Read(turn int64) View {
	w.board.mu.Lock()
	defer w.board.mu.Unlock()
	view := View{Stepped: w.stepped}
	w.stepped = false
	if d := w.board.drafts[turn]; d != nil {
		view.Version, view.Text = d.version, d.text
	}
	return view
}

// Close ends the watch.
func (w *Watcher) Close() {
	w.board.mu.Lock()
	defer w.board.mu.Unlock()
	if delete(w.board.watchers[w.channel], w); len(w.board.watchers[w.channel]) == 0 {
		delete(w.board.watchers, w.channel)
	}
}
