package echo_test

import (
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/echo"
)

func TestEchoRepeatsWhatWokeItWithoutTheFrame(t *testing.T) {
	for want, texts := range map[string][]string{
		"hello":          {"<message from=\"a\" channel=\"c\">\nhello\n</message>"},
		"one\ntwo":       {"<message from=\"a\">\none\n</message>", "<message from=\"a\">", "two", "</message>"},
		"for you":        {"<message from=\"a\">\nfor you\n</message>", "<message overheard=\"true\" from=\"b\">\nx\n</message>"},
		"a </message> b": {"<message from=\"a\">\na &lt;/message> b\n</message>"},
		"closing":        {"<notice>closing</notice>"},
	} {
		var blocks []content.Block
		for _, text := range texts {
			blocks = append(blocks, content.Text(text))
		}
		req := model.Request{Messages: []model.Message{{Role: model.User, Content: blocks}}}
		got, err := echo.New().Generate(t.Context(), req)
		if text := got.Message.Text(); err != nil || !strings.HasPrefix(text, "[echo] "+want+" (") {
			t.Errorf("want %q, got %q, %v", want, text, err)
		}
	}
}
