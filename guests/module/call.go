package module

import (
	"errors"
	"iter"
	"time"

	"github.com/ganglion-rt/ganglion/guests/internal/serve"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// A Place stands for a channel and thread, or for no channel. It can be stored and emitted to later, but not read or
// made up.
type Place string

// A Call is one run of a tool or hook, and is valid until that returns. Its state and timers are those of its place's
// channel, and no other call on them runs meanwhile.
type Call struct {
	Now        time.Time
	Place      Place
	Agent      string
	AuthorID   string // of the message that led to the call, like AuthorName and Text
	AuthorName string
	Text       string

	host     serve.Host
	attached []wasmabi.Block
}

func (c *Call) ask(call wasmabi.HostCall) (wasmabi.HostAnswer, error) {
	answer := c.host(&call)
	if answer.Error != "" {
		return wasmabi.HostAnswer{}, errors.New(answer.Error)
	}
	return answer, nil
}

func (c *Call) tell(call wasmabi.HostCall) error {
	_, err := c.ask(call)
	return err
}

// Get reads a key of the state, as this call has left it.
func (c *Call) Get(key string) (value []byte, found bool, err error) {
	answer, err := c.ask(wasmabi.HostCall{Kind: wasmabi.HostGet, Key: key})
	return answer.Value, answer.Found, err
}

// Put sets a key, which has 1 to 1024 bytes and no control characters.
func (c *Call) Put(key string, value []byte) error {
	return c.tell(wasmabi.HostCall{Kind: wasmabi.HostPut, Key: key, Value: value})
}

// Delete removes a key, if it is there.
func (c *Call) Delete(key string) error {
	return c.tell(wasmabi.HostCall{Kind: wasmabi.HostDelete, Key: key})
}

// An Entry is a Key and its Value.
type Entry = wasmabi.Entry

// List yields the entries whose keys begin with prefix, in order. It ends after an error.
func (c *Call) List(prefix string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for after := ""; ; {
			page, err := c.ask(wasmabi.HostCall{Kind: wasmabi.HostList, Key: prefix, After: after})
			if err != nil {
				yield(Entry{}, err)
				return
			}
			for _, entry := range page.Entries {
				if after = entry.Key; !yield(entry, nil) {
					return
				}
			}
			if !page.More {
				return
			}
		}
	}
}

// SetTimer arms a timer in place of any of that name. It survives a restart, and fires a second from now at the soonest.
func (c *Call) SetTimer(t Timer) error {
	return c.tell(wasmabi.HostCall{Kind: wasmabi.HostSetTimer, Key: t.Name, AtMS: max(t.At.UnixMilli(), 1), Value: t.Data})
}

// CancelTimer disarms a timer, if it is armed.
func (c *Call) CancelTimer(name string) error {
	return c.tell(wasmabi.HostCall{Kind: wasmabi.HostSetTimer, Key: name})
}

// An Event is journalled and routed like a server's message.
type Event struct {
	Place Place // empty: this call's
	Text  string
	Tags  []string
	ID    string // optional; a second event with this ID on the channel has no effect
}

// Emit sends an event.
func (c *Call) Emit(e Event) error {
	return c.tell(wasmabi.HostCall{Kind: wasmabi.HostEmit, Place: string(e.Place), Text: e.Text, Tags: e.Tags, ID: e.ID})
}

// SetPolicyData replaces the policy's outside data with JSON of at most 256 KiB. It needs the permission policy_data.
func (c *Call) SetPolicyData(json []byte) error {
	return c.tell(wasmabi.HostCall{Kind: wasmabi.HostSetPolicyData, Value: json})
}

// Attach adds an image or audio to what the tool or hook returns.
func (c *Call) Attach(mimeType string, data []byte) {
	c.attached = append(c.attached, wasmabi.Block{Data: data, MIMEType: mimeType})
}

// A Header is the Key and Value of one HTTP header. In a response, keys are in lower case.
type Header = wasmabi.Pair

// A Request is an HTTP request. The host adds the secret headers that the operator configured.
type Request struct {
	Method  string // empty: GET
	URL     string
	Headers []Header
	Body    []byte
}

// A Response is the answer to a [Request], after any redirects.
type Response struct {
	Status  int
	Headers []Header
	Body    []byte
}

// Fetch makes a request to an allowed host. It happens at once, and is not undone if the call fails.
func (c *Call) Fetch(r Request) (Response, error) {
	answer, err := c.ask(wasmabi.HostCall{
		Kind: wasmabi.HostHTTP, Method: r.Method, URL: r.URL, Headers: r.Headers, Value: r.Body,
	})
	return Response{answer.Status, answer.Headers, answer.Value}, err
}
