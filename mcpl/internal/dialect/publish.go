package dialect

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Published is a server's answer to channels/publish.
type Published struct {
	Delivered bool
	Partial   bool // only some of it was posted
	MessageID string
	Echoed    bool   // it says where the post landed
	Thread    string // there; empty for the channel's root
	Reason    string // why it was not delivered, or not whole
}

// ReadPublished takes any answer for a delivery, unless it says otherwise.
func ReadPublished(result gjson.Result) Published {
	thread := result.Get("threadId")
	return Published{
		Delivered: result.Get("delivered").Type != gjson.False,
		Partial:   result.Get("partial").Type == gjson.True,
		MessageID: word(result.Get("messageId")),
		Echoed:    thread.Exists(),
		Thread:    word(thread),
		Reason:    strings.Clone(result.Get("reason").String() + result.Get("error").String()),
	}
}

// postLimits are in UTF-16 units. Slack and Zulip cut a longer message short, and do not refuse it. Matrix counts the
// bytes of a whole event, which holds the text twice.
var postLimits = map[string]int{"discord": 2000, "telegram": 4096, "slack": 4000, "zulip": 10_000, "matrix": 10_000}

// PostLimit returns the longest message that a channel's platform takes, or 0 if that is not known. One that was never
// registered has no type, but its id may begin with it.
func PostLimit(d Descriptor) int {
	platform := d.Type
	if prefix, _, found := strings.Cut(d.ID, ":"); found && platform == "" {
		platform = prefix
	}
	return postLimits[strings.ToLower(platform)]
}

// MCPL has no code for a post that is too long, so servers pass on their platforms' words.
var (
	tooLong = regexp.MustCompile(`(?i)(message|msg|text|content|post|body|entity|payload|event)\W{0,3}(is |was |_)?too[ _]?(long|large|big)|` +
		`too_(long|large)|max(imum)?[ _]?(message |text |content )?length|length limit|character limit|or fewer|\d (characters|chars)`)
	statedLimit = regexp.MustCompile(`(?i)(\d[\d,]*) or fewer|(?:max|limit|at most|more than|longer than|exceeds?|over|up to)\D{0,24}(\d[\d,]*)`)
)

// TooLong reports whether a refusal blames the length of a post, and the limit that it states, if any.
func TooLong(refusal string) (limit int, blamed bool) {
	if !tooLong.MatchString(refusal) {
		return 0, false
	}
	if m := statedLimit.FindStringSubmatch(refusal); m != nil {
		limit, _ = strconv.Atoi(strings.ReplaceAll(m[1]+m[2], ",", "")) // one that is out of range is of no use
	}
	return limit, true
}
