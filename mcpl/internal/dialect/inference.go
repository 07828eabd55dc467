package dialect

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/mcpl/content"
)

const (
	maxInferenceBlocks = 10_000
	tokensPerMedium    = 1500
)

// An Inference is a server's request to use the host's model.
type Inference struct {
	FeatureSet string
	System     string
	Messages   []InferenceMessage
	MaxTokens  int
	Stream     bool
	Tokens     int // an estimate of the input
}

// An InferenceMessage is one message of an [Inference].
type InferenceMessage struct {
	Assistant bool
	Content   []content.Block
}

// ReadInference reads the parameters of an inference/request.
func ReadInference(params gjson.Result) (in Inference, flaw *Flaw) {
	in.FeatureSet, in.Stream = OneLine(params.Get("featureSet").Str, maxID), params.Get("stream").Type == gjson.True
	in.MaxTokens = int(min(max(params.Get("preferences.maxTokens").Num, 0), 1<<30))
	var system []string
	count := 0
	eachElement(params.Get("messages"), func(message gjson.Result) bool {
		blocks, err := Content(message.Get("content"))
		count += len(blocks) + 1
		for _, b := range blocks {
			in.Tokens += len(b.Text)/4 + 1 + min(len(b.Data), tokensPerMedium)
		}
		switch role := message.Get("role").Str; {
		case err != nil:
			flaw = &Flaw{Field: "messages", Reason: err.Error()}
		case count > maxInferenceBlocks:
			flaw = &Flaw{Field: "messages", Reason: "too many for one request"}
		case role == "system":
			system = append(system, content.JoinText(blocks))
		case role == "user" || role == "assistant":
			in.Messages = append(in.Messages, InferenceMessage{Assistant: role == "assistant", Content: blocks})
		default:
			flaw = &Flaw{Field: "messages", Reason: "a role must be user, assistant or system"}
		}
		return flaw == nil
	})
	in.System = strings.Join(system, "\n\n")
	switch {
	case flaw != nil:
	case in.FeatureSet == "":
		flaw = &Flaw{Field: "featureSet", Reason: "is required"}
	case len(in.Messages) == 0:
		flaw = &Flaw{Field: "messages", Reason: "must be an array with at least one message"}
	}
	return in, flaw
}

// An Injection is one entry of a hook's answer.
type Injection struct {
	Namespace string
	Position  string
	Content   []content.Block
	Err       error
	// Channels are the ids that its metadata gives as channels. Names are its namespace and the other words of its
	// metadata, any of which may be a channel's id.
	Channels, Names []string
}

// maxNames bounds the words of an injection that are looked up as channels.
const maxNames = 256

// readNames gathers the words of an injection's metadata. ofChannel says that their key is one for a channel's id.
func (in *Injection) readNames(value gjson.Result, ofChannel bool) {
	switch name := word(value); {
	case value.Type == gjson.JSON:
		value.ForEach(func(key, member gjson.Result) bool {
			in.readNames(member, channelKey.MatchString(key.Str) || ofChannel && (key.Str == "" || key.Str == "id"))
			return in.Err == nil
		})
	case name == "" || len(name) > maxID:
	case len(in.Channels)+len(in.Names) >= maxNames:
		in.Err = fmt.Errorf("its metadata has more than %d values", maxNames)
	case ofChannel:
		in.Channels = append(in.Channels, name)
	default:
		in.Names = append(in.Names, name)
	}
}

var channelKey = regexp.MustCompile(`(?i)^(mcpl|raw)?_?(channel|chat|room)_?ids?$`)

// Injections reads up to limit injections from a hook's answer.
func Injections(result gjson.Result, limit int) (list []Injection) {
	eachElement(result.Get("contextInjections"), func(entry gjson.Result) bool {
		in := Injection{Namespace: OneLine(entry.Get("namespace").Str, 100), Position: OneLine(entry.Get("position").Str, 40)}
		in.Content, in.Err = Content(entry.Get("content"))
		in.readNames(entry.Get("namespace"), false)
		in.readNames(entry.Get("metadata"), false)
		list = append(list, in)
		return len(list) < limit
	})
	return list
}
