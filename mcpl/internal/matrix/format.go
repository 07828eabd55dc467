package matrix

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"maunium.net/go/mautrix/event"

	"github.com/ganglion-rt/ganglion/mcpl/internal/kit/mdtext"
)

// maxContentBytes leaves room for the rest of an event, which may have 65,536 bytes in all.
const maxContentBytes = 60_000

// A homeserver that is older than m.mentions notifies everyone when it finds this in a body.
var roomPing = regexp.MustCompile(`(?i)@(room)\b`)

// format returns a message that has Markdown as its body, and as HTML if there is room for that.
func format(markdown string) *event.MessageEventContent {
	content := &event.MessageEventContent{
		MsgType: event.MsgText, Body: roomPing.ReplaceAllString(markdown, "@\u2060$1"), Mentions: &event.Mentions{},
	}
	source := []byte(markdown)
	document := mdtext.Parse(source)
	linkImages(document)
	var html strings.Builder
	_ = mdtext.Markdown().Renderer().Render(&html, source, document) // a builder takes everything
	rich := *content
	rich.Format, rich.FormattedBody = event.FormatHTML, strings.TrimSpace(html.String())
	if encoded, _ := json.Marshal(rich); len(encoded) > maxContentBytes {
		return content
	}
	return &rich
}

// linkImages makes links of pictures, since clients show only those that are on a homeserver.
func linkImages(parent ast.Node) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if image, ok := n.(*ast.Image); ok {
			link := ast.NewLink()
			link.Destination = image.Destination
			for image.HasChildren() {
				link.AppendChild(link, image.FirstChild())
			}
			if !link.HasChildren() {
				link.AppendChild(link, ast.NewString(image.Destination))
			}
			parent.ReplaceChild(parent, image, link)
			n = link
		}
		linkImages(n)
	}
}
