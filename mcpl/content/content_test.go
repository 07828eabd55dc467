package content_test

import (
	"testing"

	"github.com/ganglion-rt/ganglion/mcpl/content"
)

func TestJoinTextKeepsOnlyTextBlocks(t *testing.T) {
	blocks := []content.Block{
		content.Text("one"),
		{Type: content.TypeResource, URI: "file:///a", Text: "embedded"},
		content.Text("two"),
	}
	if got := content.JoinText(blocks); got != "one\ntwo" {
		t.Errorf("JoinText = %q", got)
	}
}
