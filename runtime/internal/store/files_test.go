package store_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func picture(data string) content.Block {
	return content.Block{Type: content.TypeImage, MIMEType: "image/png", Data: []byte(data)}
}

func withPicture(channel, text, data string) mcpl.Event {
	e := event(channel, text)
	e.Content = append(e.Content, picture(data))
	return e
}

func resultWith(data string) conversation.Entry {
	return conversation.Entry{Kind: record.EntryResult, Message: model.Message{Results: []model.ToolResult{{Result: content.Result{Content: []content.Block{picture(data)}}}}}}
}

func TestFileOutlivesAllButItsLastUse(t *testing.T) {
	r := open(t)
	r.route(withPicture("a", "one", "pixels\x00\xff"))
	r.route(withPicture("b", "two", "pixels\x00\xff"))
	r.answer(1)
	got(r.Eraser.Forget(ctx, store.Target{Conversation: 1}))
	shows(t, string(r.inbox(2).Waking[0].Content[1].Data), "pixels\x00\xff")

	step := conversation.Step{Entries: []conversation.Entry{resultWith("other pixels")}, End: ended}
	must(t, r.Turns.Commit(ctx, r.begin(r.inbox(2)), &step))
	shows(t, string(step.Entries[0].Message.Results[0].Content[0].Data), "other pixels")
	r.expireAll()
	h := r.restart().history(2)
	shows(t, string(h[0].Message.Content[1].Data), "pixels\x00\xff")
	shows(t, string(h[1].Message.Results[0].Content[0].Data), "other pixels")
}

// A backup is the one way to see all that a store holds.
func TestFileGoesWithItsLastUseAndARetryDoesNotBringItBack(t *testing.T) {
	for name, erase := range map[string]func(*rig){
		"its conversation is forgotten": func(r *rig) { got(r.Eraser.Forget(ctx, store.Target{Conversation: 1})) },
		"its channel is forgotten":      func(r *rig) { r.forget("a") },
		"it expires":                    func(r *rig) { r.route(event("a", "stop")); r.expireAll() },
	} {
		t.Run(name, func(t *testing.T) {
			r := open(t)
			sent := withPicture("a", "look", "SENT-PIXELS")
			batch := r.route(sent, version("notice", mcpl.Coalesce{Deferred: true}))[1].Event
			got(r.Turns.BeginRender(ctx, batch))
			must(t, r.Turns.EndRender(ctx, batch, []content.Block{picture("RENDERED-PIXELS")}, false))
			r.answer(1, resultWith("RESULT-PIXELS"), resultWith("SENT-PIXELS"))
			r.route(withPicture("b", "keep", "KEPT-PIXELS"))
			files := []string{"SENT-PIXELS", "RENDERED-PIXELS", "RESULT-PIXELS", "KEPT-PIXELS"}
			shows(t, r.copiesOf(files...), "[1 1 1 1]")

			erase(r)
			shows(t, r.copiesOf(files...), "[0 0 0 1]")
			shows(t, r.admit(sent, event("a", "new"))[0].Duplicate, "true")
			shows(t, r.copiesOf(files...), "[0 0 0 1]")
		})
	}
}

// copiesOf counts how often each text is in a backup.
func (r *rig) copiesOf(texts ...string) (counts []int) {
	file := filepath.Join(r.t.TempDir(), "backup")
	must(r.t, r.Backup(ctx, file))
	data := string(got(os.ReadFile(file)))
	for _, text := range texts {
		counts = append(counts, strings.Count(data, text))
	}
	return counts
}
