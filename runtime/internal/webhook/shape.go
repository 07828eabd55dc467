package webhook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"text/template"

	"github.com/ganglion-rt/ganglion/runtime/internal/text"
)

// A Shape makes text of a body. The zero Shape leaves it as it is.
type Shape struct {
	template *template.Template
	posted   bool
}

// NewShape compiles a Go template, which may be empty. posted says that the text goes to a channel as it is.
func NewShape(source string, posted bool) (s Shape, err error) {
	if s.posted = posted; source != "" {
		s.template, err = template.New("template").Funcs(comparisons).Parse(source)
	}
	return s, err
}

// massMention matches the start of what pings a whole channel on Discord, Slack, Matrix or Zulip.
var massMention = regexp.MustCompile(`(?i)@(?:\*\*)?(?:everyone|here|room|all|channel|stream)\b|<!|<@&`)

// text reports filtered, and returns the body, where the template makes nothing of it.
func (s Shape) text(raw []byte, contentType string) (shaped string, filtered bool, err error) {
	body := string(raw)
	if form, _ := url.ParseQuery(body); strings.HasPrefix(contentType, "application/x-www-form-urlencoded") && form.Has("payload") && len(form) == 1 {
		body = form.Get("payload") // GitHub's default; curl gives this type to any body
	}
	body = strings.TrimSpace(text.Valid(strings.TrimPrefix(body, "\ufeff")))
	if shaped = body; s.template != nil {
		if shaped, err = s.fill(body); err != nil || shaped == "" {
			return body, true, err
		}
	}
	if s.posted {
		shaped = massMention.ReplaceAllStringFunc(shaped, func(found string) string { return found[:1] + "\u200b" + found[1:] })
	}
	return cmp.Or(shaped, "(no body)"), false, nil
}

func (s Shape) fill(body string) (string, error) {
	var value any // whatever the sender's JSON holds
	decoder := json.NewDecoder(strings.NewReader(body))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil || !json.Valid([]byte(body)) {
		return "", fmt.Errorf("this webhook's template needs a body of JSON: %w", cmp.Or(err, errors.New("more follows its first value")))
	}
	var out bounded
	if err := s.template.Execute(&out, withNumbers(value)); err != nil {
		return "", fmt.Errorf("the body does not fit this webhook's %w", err)
	}
	return strings.TrimSpace(out.text.String()), nil
}

// bounded keeps a template from making more of a body than a body may be, and from printing a missing value.
type bounded struct{ text strings.Builder }

func (b *bounded) Write(p []byte) (int, error) {
	if string(p) == "<no value>" {
		return len(p), nil
	} else if b.text.Len()+len(p) > maxBody {
		return 0, errors.New("template: its text would be larger than 1 MiB")
	}
	return b.text.Write(p)
}
