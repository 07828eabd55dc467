// Package content holds the words that servers, modules and models share: blocks of content, tools and their results.
//
// These are plain values. Package mcpl turns every wire form into them, so nothing behind it knows a dialect.
package content

import (
	"encoding/json"
	"strings"
)

// Type says what a [Block] holds.
type Type string

// The types of block.
const (
	TypeText     Type = "text"     // Text
	TypeImage    Type = "image"    // Data and MIMEType
	TypeAudio    Type = "audio"    // Data and MIMEType
	TypeResource Type = "resource" // URI, and whichever of Name, MIMEType, Text and Data are known
)

// A Block is one piece of a message or a result. Its JSON form is what the store keeps.
type Block struct {
	Type     Type   `json:"type"`
	Text     string `json:"text,omitempty"`
	Data     []byte `json:"data,omitempty"`
	MIMEType string `json:"mimeType,omitempty"`
	URI      string `json:"uri,omitempty"`
	Name     string `json:"name,omitempty"`
}

// Text returns a block of text.
func Text(text string) Block { return Block{Type: TypeText, Text: text} }

// JoinText returns the text blocks among blocks, joined by newlines.
func JoinText(blocks []Block) string {
	if len(blocks) == 1 && blocks[0].Type == TypeText {
		return blocks[0].Text
	}
	var texts []string
	for _, b := range blocks {
		if b.Type == TypeText {
			texts = append(texts, b.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// A Tool describes something that a model can call.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"inputSchema,omitempty"` // a JSON Schema; empty means no arguments
	// ReadOnly is the tool's own claim that it changes nothing.
	ReadOnly bool `json:"readOnly,omitempty"`
	// Destructive says that it may overwrite or delete. By MCP's defaults, a tool with annotations does unless they deny it.
	Destructive bool `json:"destructive,omitempty"`
	// Unannotated is set for a server's tool that has no annotations.
	Unannotated bool `json:"unannotated,omitempty"`
}

// A Result is what a tool answered. IsError marks a failure that the model should hear about.
type Result struct {
	Content []Block `json:"content"`
	IsError bool    `json:"isError,omitempty"`
}

// TextResult returns a successful result that holds text.
func TextResult(text string) Result { return Result{Content: []Block{Text(text)}} }

// ErrorResult returns a failed result that holds text.
func ErrorResult(text string) Result { return Result{Content: []Block{Text(text)}, IsError: true} }
