// Package scenario runs a guest through the steps of a scenario file, in the real sandbox, and compares what happens
// with what the file expects.
//
// file.go reads the file and run.go runs it. policy.go and module.go each play a step and put its effects into lines,
// which diff.go compares. export.go writes stored traffic as a scenario.
package scenario

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/ganglion-rt/ganglion/internal/duration"
	"github.com/ganglion-rt/ganglion/internal/policydata"
	"github.com/ganglion-rt/ganglion/internal/textfile"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// A File holds a guest's settings and its scenarios.
type File struct {
	Agents      []string   `toml:"agents"`
	Config      table      `toml:"config"`
	Data        data       `toml:"data"` // the policy's outside data
	Entry       string     `toml:"entry"`
	Allow       []string   `toml:"allow"`
	SharedState bool       `toml:"shared_state"`
	Scenarios   []Scenario `toml:"scenario"`
}

// A table has a shape that only the guest knows. It decodes itself, so that its keys do not count as unknown.
type table map[string]any

func (t *table) UnmarshalTOML(value any) error {
	var ok bool
	if *t, ok = value.(map[string]any); !ok {
		return errors.New("it must be a table")
	}
	return nil
}

// A Scenario is steps that start from nothing.
type Scenario struct {
	Name   string    `toml:"name"`
	Start  time.Time `toml:"start"`
	Config table     `toml:"config"` // in place of the file's
	Steps  []Step    `toml:"steps"`
}

// A Step is a message, a wait, or a call of a module's tool or hook.
type Step struct {
	Server   string `toml:"server,omitempty"`
	Channel  string `toml:"channel,omitempty"`
	DM       string `toml:"dm,omitempty"`
	GroupDM  string `toml:"group_dm,omitempty"`
	Label    string `toml:"label,omitempty"`
	Platform string `toml:"platform,omitempty"`
	Thread   string `toml:"thread,omitempty"`

	ID         string   `toml:"id,omitempty"`
	From       *string  `toml:"from"`
	Name       string   `toml:"name,omitempty"`
	Module     string   `toml:"module,omitempty"`
	FeatureSet string   `toml:"feature_set,omitempty"`
	Say        *string  `toml:"say"`
	Mention    bool     `toml:"mention,omitempty"`
	Tags       []string `toml:"tags,omitempty"`
	ExactTags  bool     `toml:"exact_tags,omitempty"` // none are added for a direct message
	Metadata   table    `toml:"metadata,omitempty"`
	Seed       *int64   `toml:"seed"`

	Attachments []Attachment `toml:"attachments,omitempty"`
	Handover    string       `toml:"handover,omitempty"` // the agent that is asked for; Say is then the note
	Key         string       `toml:"key,omitempty"`      // of the conversation that asks
	Data        *data        `toml:"data"`               // the outside data, from this step on

	Wait  string `toml:"wait,omitempty"`
	Tool  string `toml:"tool,omitempty"`
	Input table  `toml:"input,omitempty"`
	Hook  string `toml:"hook,omitempty"`

	Expect *[]string `toml:"expect"` // nil: anything but a fault
	Reason string    `toml:"reason,omitempty"`
}

// An Attachment describes a part of a message that is not text.
type Attachment struct {
	Type     string `toml:"type"`
	MIMEType string `toml:"mime_type"`
	Size     int64  `toml:"size"`
	Name     string `toml:"name"`
}

// data is a policy's outside data as JSON. A file gives it as a table, a list, or a string of JSON.
type data string

func (d *data) UnmarshalTOML(value any) (err error) {
	text, isText := value.(string)
	encoded := []byte(text)
	if !isText {
		if encoded, err = json.Marshal(value); err != nil {
			return err
		}
	}
	text, err = policydata.Check(encoded)
	*d = data(text)
	return err
}

const maxFileBytes = 16 << 20

// Read reads and checks a scenario file.
func Read(path string) (*File, error) {
	data, err := textfile.ReadAny(path, maxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	f, err := parse(string(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func parse(text string) (*File, error) {
	text, mistake := textfile.Decode([]byte(text))
	if mistake == nil {
		_, mistake = textfile.ScanTOML(text)
	}
	if mistake != nil {
		return nil, mistake
	}
	f := new(File)
	meta, err := toml.Decode(text, f)
	if err != nil {
		syntax, _ := errors.AsType[toml.ParseError](err)
		return nil, errors.New(strings.TrimPrefix(err.Error(), "toml: ") + textfile.Hint(text, syntax.Position.Line))
	}
	for _, key := range meta.Undecoded() {
		if !slices.ContainsFunc(key[:len(key)-1], func(k string) bool { return k == "config" || k == "input" || k == "metadata" || k == "data" }) {
			return nil, fmt.Errorf("%s is an unknown key", key)
		}
	}
	if len(f.Agents) == 0 {
		f.Agents = []string{"assistant"}
	}
	if len(f.Scenarios) == 0 {
		return nil, errors.New("it has no [[scenario]]")
	}
	for i := range f.Scenarios {
		s := &f.Scenarios[i]
		if s.Name = cmp.Or(s.Name, fmt.Sprint("scenario ", i+1)); len(s.Steps) == 0 {
			return nil, fmt.Errorf("%q has no steps", s.Name)
		}
		if s.Start.IsZero() {
			s.Start = time.Date(2030, time.January, 1, 9, 0, 0, 0, time.UTC)
		}
		if s.Steps[0].Data == nil {
			s.Steps[0].Data = &f.Data
		}
		for n := range s.Steps {
			if err := s.Steps[n].check(); err != nil {
				return nil, fmt.Errorf("%q, step %d: %w", s.Name, n+1, err)
			}
		}
	}
	return f, nil
}

func (s *Step) check() error {
	count := func(given ...bool) int { return len(slices.DeleteFunc(given, func(b bool) bool { return !b })) }
	switch {
	case count(s.Say != nil && s.Tool+s.Hook == "", s.Wait != "", s.Tool != "", s.Hook != "") != 1:
		return errors.New("it needs one of say, wait, tool and hook")
	case count(s.Channel != "", s.DM != "", s.GroupDM != "") > 1:
		return errors.New("it may have only one of channel, dm and group_dm")
	case s.Handover != "" && (s.Say == nil || s.channel().ID == ""):
		return errors.New("a handover needs a channel, and its note as say")
	case s.Key != "" && s.Handover == "":
		return errors.New("key is only for a handover")
	case s.Hook != "" && s.Hook != string(wasmabi.HookSeed) && s.Hook != string(wasmabi.HookBeforeTurn):
		return errors.New("hook must be seed or before_turn")
	case s.Wait != "":
		if _, err := duration.Parse(s.Wait); err != nil {
			return fmt.Errorf("wait: %w", err)
		}
	}
	return nil
}

func (s *Step) channel() wasmabi.Channel {
	c := wasmabi.Channel{Server: cmp.Or(s.Server, "chat"), ID: s.Channel + s.DM + s.GroupDM, Label: s.Label, Platform: s.Platform}
	switch {
	case s.Channel != "":
		c.Kind = wasmabi.KindChannel
	case s.DM != "":
		c.Kind = wasmabi.KindDM
	case s.GroupDM != "":
		c.Kind = wasmabi.KindGroupDM
	}
	return c
}

func (s *Step) String() string {
	where := "on no channel"
	if c := s.channel(); c.ID != "" {
		where = "in " + place(c.Server, c.ID, s.Thread)
	}
	switch {
	case s.Wait != "":
		return "wait " + s.Wait
	case s.Tool+s.Hook != "":
		return s.Tool + s.Hook + " " + where
	}
	return fmt.Sprintf("say %.60q %s", *s.Say, where)
}

// place leaves out the server that steps have by default.
func place(server, channel, thread string) string {
	name := strings.TrimPrefix(server+"/"+channel, "chat/")
	if channel == "" {
		name = "no channel"
	}
	if thread != "" {
		name += "#" + thread
	}
	return name
}

// pairs flattens metadata as the host does.
func pairs(path string, value any) (flat []wasmabi.Pair) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			flat = append(flat, pairs(strings.TrimPrefix(path+"."+key, "."), value[key])...)
		}
	case []any:
		for _, item := range value {
			flat = append(flat, pairs(path, item)...)
		}
	default:
		flat = []wasmabi.Pair{{Key: path, Value: fmt.Sprint(value)}}
	}
	slices.SortStableFunc(flat, func(a, b wasmabi.Pair) int { return cmp.Compare(a.Key, b.Key) })
	return flat
}
