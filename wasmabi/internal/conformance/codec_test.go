package conformance

import (
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
	"pgregory.net/rapid"

	"github.com/ganglion-rt/ganglion/wasmabi"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type message interface {
	AppendTo([]byte) []byte
	Unmarshal([]byte) error
}

func blank(like message) message {
	return reflect.New(reflect.TypeOf(like).Elem()).Interface().(message)
}

func schema(t testing.TB, like message) protoreflect.MessageDescriptor {
	open := func(path string) (io.ReadCloser, error) { return wasmabi.Files().Open(path) }
	compiler := protocompile.Compiler{Resolver: &protocompile.SourceResolver{Accessor: open}}
	files, err := compiler.Compile(t.Context(), "abi.proto")
	check(t, err)
	return files[0].Messages().ByName(protoreflect.Name(reflect.TypeOf(like).Elem().Name()))
}

func TestEachFieldMeansWhatTheSchemaSays(t *testing.T) {
	pairs := []wasmabi.Pair{{Key: "k", Value: "v"}}
	for text, ours := range map[string]message{
		`init { config_json: "{}" agents: "a" entry: "e" features: "f" limits { actions: 1 state_bytes: 2 timers: 3 bindings: 4 } }`: &wasmabi.Request{
			Init: &wasmabi.Init{Config: []byte("{}"), Agents: []string{"a"}, Entry: "e", Features: []string{"f"},
				Limits: wasmabi.DecisionLimits{Actions: 1, StateBytes: 2, Timers: 3, Bindings: 4}}},
		`route { now_ms: 1900000000000 seed: 9223372036854775813 state: "\000\377" timers { name: "idle" at_ms: 6 }
			channel { server: "chat" id: "general" kind: KIND_GROUP_DM label: "#général" platform: "slack" }
			bindings { key: "k" agent: "ops" generation: 3 last_delivery_ms: 4 last_wake_ms: 5 scope: SCOPE_SHARED }
			message { id: "m1" thread: "t1" author_id: "U1" author_name: "User1" text: "hello" tags: ["chat:addressed", "x"]
				metadata { key: "a.b" value: "c" } accepted_ms: 7 module: "notes" feature_set: "fs" truncated: true } }`: &wasmabi.Request{Route: event()},
		`route { channel {} bindings { handed_over: true } handover { key: "k" agent: "a" } data_json: "[]"
			message { attachments { type: "t" mime_type: "m" size: 1 name: "n" } } }`: &wasmabi.Request{Route: &wasmabi.Route{
			Bindings: []wasmabi.Binding{{HandedOver: true}}, Handover: &wasmabi.Handover{Key: "k", Agent: "a"}, Data: "[]",
			Message: &wasmabi.Message{Attachments: []wasmabi.Attachment{{Type: "t", MIMEType: "m", Size: 1, Name: "n"}}}}},
		`decision { actions { spawn { from: "f" note_from: "" } } actions { abort { key: "k" report: true } } actions { undo { key: "k" turns: 2 } } }`: &wasmabi.Response{
			Decision: &wasmabi.Decision{Actions: []wasmabi.Action{
				{Kind: wasmabi.ActionSpawn, From: "f", HasFrom: true, HasNoteFrom: true},
				{Kind: wasmabi.ActionAbort, Key: "k", Report: true}, {Kind: wasmabi.ActionUndo, Key: "k", Turns: 2}}}},
		`set_policy_data { json: "[]" }`:           &wasmabi.HostCall{Kind: wasmabi.HostSetPolicyData, Value: []byte("[]")},
		`route { channel {} timer { name: "t" } }`: &wasmabi.Request{Route: &wasmabi.Route{Timer: &wasmabi.Timer{Name: "t"}}},
		`hook { kind: "seed" now_ms: 1 place: "p" agent: "a" author_id: "i" author_name: "n" text: "t" name: "k" data: "d" at_ms: 2 trunk: true }`: &wasmabi.Request{
			Hook: &wasmabi.Hook{Kind: wasmabi.HookSeed, NowMS: 1, Place: "p", Agent: "a", AuthorID: "i", AuthorName: "n", Text: "t",
				Name: "k", Data: []byte("d"), AtMS: 2, Trunk: true}},
		`error: "e"`: &wasmabi.Response{Error: "e"},
		`manifest { name: "n" version: "v" role: ROLE_MODULE requires: "r" handles: "h" tools { name: "t" description: "d" input_schema_json: "s" } }`: &wasmabi.Response{
			Manifest: &wasmabi.Manifest{Name: "n", Version: "v", Role: wasmabi.RoleModule, Requires: []string{"r"}, Handles: []string{"h"},
				Tools: []wasmabi.Tool{{Name: "t", Description: "d", InputSchema: "s"}}}},
		`decision { state: "s" reason: "r" actions { spawn { key: "k" agent: "a" scope: SCOPE_TRUNK blank: true } }
			actions { deliver { key: "k" wake: true text: "" thread: "t" } } actions { stop { key: "k" closing_prompt: "c" } }
			actions { set_timer { name: "n" at_ms: -1 } } actions { reply { text: "t" } } }`: &wasmabi.Response{
			Decision: &wasmabi.Decision{State: []byte("s"), SetState: true, Reason: "r", Actions: []wasmabi.Action{
				{Kind: wasmabi.ActionSpawn, Key: "k", Agent: "a", Scope: wasmabi.ScopeTrunk, Blank: true},
				{Kind: wasmabi.ActionDeliver, Key: "k", Wake: true, HasText: true, Thread: "t"},
				{Kind: wasmabi.ActionStop, Key: "k", Text: "c"},
				{Kind: wasmabi.ActionSetTimer, Name: "n", AtMS: -1},
				{Kind: wasmabi.ActionReply, Text: "t"}}}},
		`hook_result { is_error: true content { text: "t" data: "d" mime_type: "m" } }`: &wasmabi.Response{
			Result: &wasmabi.Result{IsError: true, Content: []wasmabi.Block{{Text: "t", Data: []byte("d"), MIMEType: "m"}}}},
		`get { key: "k" }`:                                &wasmabi.HostCall{Kind: wasmabi.HostGet, Key: "k"},
		`put { key: "k" value: "v" }`:                     &wasmabi.HostCall{Kind: wasmabi.HostPut, Key: "k", Value: []byte("v")},
		`delete { key: "k" }`:                             &wasmabi.HostCall{Kind: wasmabi.HostDelete, Key: "k"},
		`list { prefix: "p" after: "a" limit: 1 }`:        &wasmabi.HostCall{Kind: wasmabi.HostList, Key: "p", After: "a", Limit: 1},
		`set_timer { name: "n" at_ms: 1 data: "d" }`:      &wasmabi.HostCall{Kind: wasmabi.HostSetTimer, Key: "n", AtMS: 1, Value: []byte("d")},
		`emit { place: "p" text: "t" tags: "g" id: "i" }`: &wasmabi.HostCall{Kind: wasmabi.HostEmit, Place: "p", Text: "t", Tags: []string{"g"}, ID: "i"},
		`http { method: "m" url: "u" headers { key: "k" value: "v" } body: "b" }`: &wasmabi.HostCall{
			Kind: wasmabi.HostHTTP, Method: "m", URL: "u", Headers: pairs, Value: []byte("b")},
		`error: "e" found: true value: "v" entries { key: "a" value: "b" } status: 2 headers { key: "k" value: "v" }`: &wasmabi.HostAnswer{
			Error: "e", Found: true, Value: []byte("v"), Entries: []wasmabi.Entry{{Key: "a", Value: []byte("b")}}, Status: 2, Headers: pairs},
	} {
		theirs := dynamicpb.NewMessage(schema(t, ours))
		check(t, prototext.Unmarshal([]byte(text), theirs))
		if got := roundTrip(t, theirs, blank(ours)); !reflect.DeepEqual(got, ours) {
			t.Errorf("%s\nis read as %+v", text, got)
		}
	}
}

// roundTrip decodes what the library wrote, and checks that the library reads the same from our encoding of that.
func roundTrip(t rapid.TB, theirs proto.Message, ours message) message {
	encoded, err := proto.Marshal(theirs)
	if err == nil {
		err = ours.Unmarshal(encoded)
	}
	back := theirs.ProtoReflect().New().Interface()
	if err == nil {
		err = proto.Unmarshal(ours.AppendTo(nil), back)
	}
	if err != nil || !proto.Equal(theirs, back) {
		t.Fatalf("%v\ncame back as\n%v\n%v", theirs, back, err)
	}
	return ours
}

// The schema drives this, so a field that is added to it and not to the codec fails here.
func TestAnyMessageOfTheSchemaSurvivesTheCodec(t *testing.T) {
	for _, like := range []message{&wasmabi.Request{}, &wasmabi.Response{}, &wasmabi.HostCall{}, &wasmabi.HostAnswer{}} {
		descriptor := schema(t, like)
		rapid.Check(t, func(t *rapid.T) { roundTrip(t, randomMessage(t, descriptor), blank(like)) })
	}
}

func randomMessage(t *rapid.T, d protoreflect.MessageDescriptor) *dynamicpb.Message {
	m := dynamicpb.NewMessage(d)
	for i := range d.Fields().Len() {
		field := d.Fields().Get(i)
		oneof := field.ContainingOneof()
		switch needed := field.Kind() == protoreflect.MessageKind && (oneof == nil || m.WhichOneof(oneof) == nil); {
		case field.IsList():
			for range rapid.IntRange(0, 3).Draw(t, "") {
				m.Mutable(field).List().Append(randomValue(t, field))
			}
		case needed || rapid.Bool().Draw(t, ""):
			m.Set(field, randomValue(t, field))
		}
	}
	return m
}

func randomValue(t *rapid.T, field protoreflect.FieldDescriptor) protoreflect.Value {
	text := strings.Repeat(rapid.String().Draw(t, ""), rapid.SampledFrom([]int{1, 1, 1, 50, 4000}).Draw(t, ""))
	switch field.Kind() {
	case protoreflect.MessageKind:
		return protoreflect.ValueOfMessage(randomMessage(t, field.Message()))
	case protoreflect.EnumKind:
		return protoreflect.ValueOfEnum(protoreflect.EnumNumber(rapid.IntRange(0, field.Enum().Values().Len()-1).Draw(t, "")))
	case protoreflect.BoolKind:
		return protoreflect.ValueOfBool(rapid.Bool().Draw(t, ""))
	case protoreflect.Int64Kind:
		return protoreflect.ValueOfInt64(rapid.Int64().Draw(t, ""))
	case protoreflect.Uint64Kind:
		return protoreflect.ValueOfUint64(rapid.Uint64().Draw(t, ""))
	case protoreflect.Uint32Kind:
		return protoreflect.ValueOfUint32(rapid.Uint32().Draw(t, ""))
	case protoreflect.BytesKind:
		return protoreflect.ValueOfBytes([]byte(text))
	}
	if field.FullName() == "ganglion.abi.v1.Response.error" {
		text += "." // an empty one is given a text
	}
	return protoreflect.ValueOfString(text)
}

func nest(content []byte, fields ...protowire.Number) []byte {
	for i := range fields {
		content = protowire.AppendBytes(protowire.AppendTag(nil, fields[len(fields)-1-i], protowire.BytesType), content)
	}
	return content
}

func TestAGuestSkipsWhatItDoesNotKnow(t *testing.T) {
	unknown := protowire.AppendFixed32(protowire.AppendTag(nest([]byte("later"), 900), 33, protowire.Fixed32Type), 1)
	unknown = protowire.AppendFixed64(protowire.AppendTag(unknown, 12, protowire.Fixed64Type), 1)
	said := append(nest(append(nest([]byte("k"), 1), unknown...), 7), append(unknown, nest([]byte("hello"), 5)...)...)
	var got wasmabi.Request
	check(t, got.Unmarshal(append(nest(append(nest(said, 5), unknown...), 2), unknown...)))
	if want := (&wasmabi.Message{Text: "hello", Metadata: []wasmabi.Pair{{Key: "k"}}}); !reflect.DeepEqual(got.Route.Message, want) {
		t.Errorf("got %+v", got.Route.Message)
	}
}

func TestTheHostRefusesADecisionThatItDoesNotWhollyKnow(t *testing.T) {
	for name, encoded := range map[string][]byte{
		"a field":              nest(nil, 9),
		"an action":            nest(nil, 1, 15),
		"a field of an action": nest(nil, 1, 2, 9),
		"a scope":              nest([]byte{3 << 3, 3}, 1, 1),
		"an empty action":      nest(nil, 1),
		"two kinds":            nest(append(nest(nil, 1), nest(nil, 2)...), 1),
		"not UTF-8":            nest([]byte{0xff}, 3),
	} {
		if new(wasmabi.Decision).Unmarshal(encoded) == nil {
			t.Errorf("%s was taken", name)
		}
	}
}

// Whatever the decoders take, the library takes too, and it decodes alike after our own encoding.
func FuzzDecoders(f *testing.F) {
	f.Add((&wasmabi.Request{Route: event()}).AppendTo(nil))
	f.Add(nest([]byte("key"), 3, 1, 2, 1))
	f.Add(nest([]byte("key"), 7, 3, 1))
	descriptor := schema(f, &wasmabi.Response{})
	f.Fuzz(func(t *testing.T, encoded []byte) {
		for _, m := range []message{&wasmabi.Request{}, &wasmabi.Response{}, &wasmabi.HostCall{}, &wasmabi.HostAnswer{}} {
			if m.Unmarshal(encoded) != nil {
				continue
			}
			again := blank(m)
			if err := again.Unmarshal(m.AppendTo(nil)); err != nil || string(again.AppendTo(nil)) != string(m.AppendTo(nil)) {
				t.Fatalf("%+v came back as %+v, %v", m, again, err)
			}
			if response, ok := m.(*wasmabi.Response); ok && response.Decision != nil {
				theirs, ours := dynamicpb.NewMessage(descriptor), dynamicpb.NewMessage(descriptor)
				check(t, proto.Unmarshal(encoded, theirs))
				check(t, proto.Unmarshal(m.AppendTo(nil), ours))
				if !proto.Equal(theirs, ours) {
					t.Fatalf("we read %v, and the library %v", ours, theirs)
				}
			}
		}
	})
}

// event has every field of a Route set.
func event() *wasmabi.Route {
	return &wasmabi.Route{
		NowMS: 1_900_000_000_000, Seed: 1<<63 + 5, State: []byte{0, 255},
		Channel:  wasmabi.Channel{Server: "chat", ID: "general", Kind: wasmabi.KindGroupDM, Label: "#général", Platform: "slack"},
		Bindings: []wasmabi.Binding{{Key: "k", Agent: "ops", Generation: 3, LastDeliveryMS: 4, LastWakeMS: 5, Scope: wasmabi.ScopeShared}},
		Timers:   []wasmabi.ArmedTimer{{Name: "idle", AtMS: 6}},
		Message: &wasmabi.Message{
			ID: "m1", Thread: "t1", AuthorID: "U1", AuthorName: "User1", Text: "hello", Tags: []string{"chat:addressed", "x"},
			Metadata: []wasmabi.Pair{{Key: "a.b", Value: "c"}}, AcceptedMS: 7, Module: "notes", FeatureSet: "fs", Truncated: true,
		},
	}
}
