package runtime_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"testing"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// noise is a picture that does not compress, and so weighs what a photograph does.
func noise(width, height int) content.Block {
	img := image.NewGray(image.Rect(0, 0, width, height))
	_, _ = rand.NewChaCha8([32]byte{}).Read(img.Pix)
	var data bytes.Buffer
	_ = (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&data, img)
	return content.Block{Type: content.TypeImage, MIMEType: "image/png", Data: data.Bytes()}
}

// show sends blocks, and returns the ones with bytes that the model is then shown in that message.
func (r *rig) show(blocks ...content.Block) (shown []content.Block) {
	r.t.Helper()
	m := message("dm", "look")
	m.Content = blocks
	r.wait(r.post(m), record.OutcomeReplied)
	messages := r.lastRequest().Messages
	for _, b := range messages[len(messages)-1].Content {
		if len(b.Data) > 0 {
			shown = append(shown, b)
		}
	}
	return shown
}

func TestPhotographsAreScaledAndTakeLittleMoreThanTheirOwnSizeInTheStore(t *testing.T) {
	r, size := newRig(t).start(), 0
	must(t, r.Stop(background))
	empty := len(r.onDisk())
	r.start()
	for n := range 2 {
		photo := noise(2400+n, 900)
		size += len(photo.Data)
		config, _, err := image.DecodeConfig(bytes.NewReader(r.show(photo)[0].Data))
		must(t, err)
		equal(t, config.Width <= 1568 && config.Width > 1000, true)
	}
	must(t, r.Stop(background))
	if stored := len(r.onDisk()) - empty; stored > size*5/4 {
		t.Fatalf("%d bytes of photographs take %d", size, stored)
	}
}

func TestDamagedPictureIsDescribed(t *testing.T) {
	r, cut := newRig(t).start(), noise(100, 100)
	cut.Data = cut.Data[:5000]
	equal(t, len(r.show(cut)), 0)
	holds(t, r.seen(), "5000 bytes] is left out: it is damaged")
}

func TestPDFReachesTheModelAsADocumentWhileItFits(t *testing.T) {
	r := newRig(t).start()
	pdf := func(pages int) content.Block {
		data := append([]byte("%PDF-1.4\n"), bytes.Repeat([]byte("1 0 obj<</Type /Page>>endobj\n"), pages)...)
		return content.Block{Type: content.TypeResource, URI: "file:///a.pdf", MIMEType: "application/octet-stream", Data: data}
	}
	shown := r.show(pdf(2))[0]
	holds(t, fmt.Sprint(shown.MIMEType, " ", shown.URI, " ", string(shown.Data)), "application/pdf file:///a.pdf %PDF-1.4")
	equal(t, len(r.show(pdf(500))), 0)
	holds(t, r.seen(), "it does not fit")
}

func TestToolAndItsApproverAreGivenMendedArguments(t *testing.T) {
	type order struct {
		Count int `json:"count"`
	}
	r := newRig(t)
	var approved string
	r.config.ApproveTool = func(_ context.Context, call runtime.ToolCall) error { approved = string(call.Input); return nil }
	r.agent.Tools = []runtime.Tool{runtime.Func("buy", "", func(_ context.Context, o order) (int, error) { return 2 * o.Count, nil })}
	r.script(calling("buy", `{"count": "21"}`))
	same(t, []string{r.start().say("dm", "go"), approved}, "re: 42", `{"count":21}`)
}
