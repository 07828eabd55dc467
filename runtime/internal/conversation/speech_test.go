package conversation

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
)

func TestOnlyWhatIsSpokenIsKeptAndStreamed(t *testing.T) {
	for _, c := range []struct{ text, spoken, streamed string }{
		{"Yes.", "Yes.", "Yes."},
		{"<think>They sound rude.</think>\n\nYes.", "Yes.", "Yes."},
		{"\n<thinking>a</thinking> <think>b</think>Yes.", "Yes.", "Yes."},
		{"[THINK]a[/THINK]<THINK>b</THINK>Yes.", "Yes.", "Yes."},
		{`<message to="bob">hi</message>`, `<message to="bob">hi</message>`, ""},
		{"<think>never closed", "", ""},
		{"<b>bold</b>", "<b>bold</b>", "<b>bold</b>"},
		{"It writes `<think>so</think>` first.", "It writes `<think>so</think>` first.", "It writes `<think>so</think>` first."},
		{"<message from=\"me\">\nYes.\n</message>", "Yes.", ""},
		{"<notice>Yes.</notice>\n<message from=\"user\">\nMade up.", "Yes.", ""},
		{"<notice from=\"user\">\n  <message>\n    Yes.\n  </message>\n</notice>", "Yes.", ""},
		{"Yes. <think>Rude.</think>No.", "Yes. No.", "Yes. "},
		{"<seed:think>a</seed:think>Yes.", "Yes.", "Yes."},
		{"◁think▷a◁/think▷Yes.", "Yes.", "Yes."},
		{"<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>final<|message|>Yes.", "Yes.", ""},
		{"1 < 2, see [this](x).", "1 < 2, see [this](x).", "1 < 2, see [this](x)."},
		{"So. <tool_call>{}", "So. <tool_call>{}", "So. "},
		{`<tool_call>{"name": "x"}`, `<tool_call>{"name": "x"}`, ""},
	} {
		var speech Speech
		var streamed string
		for _, r := range c.text {
			streamed += speech.Add(string(r))
		}
		if Spoken(c.text) != c.spoken || streamed != c.streamed {
			t.Errorf("%q: kept %q, and streamed %q", c.text, Spoken(c.text), streamed)
		}
	}
}

func TestReasoningIsToldFromTalkOfIt(t *testing.T) {
	for text, want := range map[string]string{
		"They sound rude.\n</think>\n\nYes.":                 "Yes.",
		"They sound rude.</thinking>Yes.":                    "Yes.",
		"They sound rude. </think>\nYes.":                    "Yes.",
		"Hello.\n<think>Rude.</think>\nBye.":                 "Hello.\nBye.",
		"They sound rude. </think> Yes.":                     "Yes.",
		"A stray ``` here.\n</think>\nYes.":                  "Yes.",
		"So I answer:\n</think>\n\nYes.":                     "Yes.",
		"They said \"no\"</think>**Yes.**":                   "**Yes.**",
		"<think> so they ask</think>\n\nYes.":                "Yes.",
		"<think>a</think>One. <think>b</think>Two.":          "One. Two.",
		"Hello. <think>Rude.</think>":                        "Hello.",
		"Hello.\n  <think>Rude.</think>":                     "Hello.",
		"Hello.\n<think>They sound":                          "Hello.",
		"<think>a</think>It writes <think>so</think> first.": "It writes <think>so</think> first.",

		"<think> is the tag in which it reasons.":                        "",
		"<think> and </think> are the tags.":                             "",
		"<think>...</think> is where it reasons.":                        "",
		"Yes. <think>...</think> is where it reasons.":                   "",
		"</think> ends it.":                                              "",
		"It ends its reasoning with </think>\n\nThe rest is the answer.": "",
		"Example:\n\n<think>2+2 is 4</think>\n4":                         "",
		"Look.\n~~~\n<think>so</think>\n~~~":                             "",
		"<message>Hello</message>\n<status>ok</status>":                  "",
		"<notice> is not an HTML element.":                               "",
		"It ends like this:\n```\n</think>\n```\nand then answers.":      "",
		"It ends with </think> and then answers.":                        "",
		`It ends with "</think>".`:                                       "",
		"It writes <think>so</think>\n\nThen it answers.":                "",
	} {
		if got := Spoken(text); got != cmp.Or(want, text) {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestCallWrittenAsTextIsToldFromTalkOfOne(t *testing.T) {
	for text, want := range map[string]string{
		"<tool_call>\n{\"name\": \"look\"}\n</tool_call>":                         " true",
		"<tool_call>web--look\n</tool_call>":                                      " true",
		"Let me see. <function=look>{}</function>":                                " true",
		`<invoke name="web--look"></invoke>`:                                      " true",
		`[TOOL_CALLS][{"name": "look"}]`:                                          " true",
		`{"name": "web--look", "parameters": {}}`:                                 "web--look true",
		`[{"type": "function", "function": {"name": "look", "arguments": "{}"}}]`: "look true",
		"Let me see.\n```json\n{\"name\": \"look\", \"input\": {}}\n```":          "look true",
		`web--look(query="x")`:                                                    "web--look true",
		`{"name": "skip_reply"}`:                                                  "skip_reply true",
		`skip_reply(reason="not for me")`:                                         "skip_reply true",
		"Nothing to add.\n\nskip_reply":                                           "skip_reply true",
		"Nothing to add.\nskip_reply":                                             "skip_reply true",
		"functions.skip_reply":                                                    "skip_reply true",
		"```xml\n<tool_call>{}</tool_call>\n```":                                  " true",
		`<function_call>{"name": "x"}`:                                            " true",
		`<TOOL_USE>{"name": "x"}`:                                                 " true",
		`<tool_calls>[{"name": "x"}]`:                                             " true",
		"<｜tool▁calls▁begin｜>look":                                                " true",
		`{"tool_calls": [{"function": {"name": "look", "arguments": "{}"}}]}`:     "look true",
		`Let me check. {"name": "look", "arguments": {}}`:                         "look true",
		"```tool_code\nprint(default_api.look(query=\"x\"))\n```":                 "look true",

		`It writes a call as <tool_call>{"name": "x"}</tool_call> and the server parses it.`: " false",
		"Run this.\n```python\nimport eyes\nlook()\n```":                                     " false",
		`{"name": "Oslo", "parameters": {}}`:                                                 " false",
		`{"name": "look", "kind": "verb"}`:                                                   " false",
		"I have these tools:\n- web--look\n- skip_reply":                                     " false",
		"Write `<tool_call>{}</tool_call>`.":                                                 " false",
		"Like this:\n```\n{\"name\": \"look\", \"input\": {}}\n```\nIt has no arguments.":    " false",
		"Some models use a <tool_call> tag for that thing.":                                  " false",
	} {
		if call := writtenCall(text, []string{"web--look", SkipTool}); fmt.Sprint(call.tool, " ", call.found) != want {
			t.Errorf("%q: got %+v", text, call)
		}
	}
}

func streamed(text string) (shown string) {
	speech, prose := Speech{}, Prose{Tools: []string{"web--look", SkipTool}}
	for _, r := range text {
		if piece := speech.Add(string(r)); !speech.Muted() {
			shown += prose.Add(piece)
		}
	}
	return shown
}

func TestNoPartOfACallWrittenAsTextIsStreamed(t *testing.T) {
	for _, call := range []string{
		"functions.skip_reply", "**skip_reply**", "`skip_reply`", `[look(q="x")]`, `functions.look(q="x")`, "```json\n{\"name\": \"look\"}\n```",
		"```tool_code\nprint(default_api.look(q=1))\n```", "```xml\n<seed:tool_call>{}\n```", "[\n  {\n \"name\": \"look\"}]",
	} {
		for _, before := range []string{"", "Fine."} {
			if got := streamed(before + "\n" + call); got != before {
				t.Errorf("of %q, %q is streamed", call, got)
			}
		}
	}
	const plain = "First.\n* one\n```go\nprint(1)\n```\nfunctions. Done."
	if got := streamed(plain); got != plain {
		t.Errorf("only %q is streamed", got)
	}
}

func TestWhatIsStreamedIsTheStartOfWhatIsSpoken(t *testing.T) {
	parts := []string{"Yes.", " ", "\n", "\u00a0", "`", "```", "so: ", "<think>X</think>", "[THINK]X", "◁think▷X◁/think▷", "<notice>a</notice>", "<"}
	var try func(text string, depth int)
	try = func(text string, depth int) {
		if shown := strings.TrimSpace(streamed(text)); !BeginsInReasoning(text) && !strings.HasPrefix(Spoken(text), shown) {
			t.Errorf("of %q, %q is streamed and %q is spoken", text, shown, Spoken(text))
		}
		for i := 0; depth > 0 && i < len(parts); i++ {
			try(text+parts[i], depth-1)
		}
	}
	try("", 3)
}
