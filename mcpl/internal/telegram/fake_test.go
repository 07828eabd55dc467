package telegram

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/ganglion-rt/ganglion/mcpl/internal/kit/kittest"
)

const (
	token          = "4242:a-token-for-the-fake"
	person, group  = 7, -100
	supergroupLeft = -5 // a group that has become the supergroup
)

type object = map[string]any

var self = object{"id": 4242, "is_bot": true, "first_name": "Bot", "username": "the_bot"}

// fake is as much of the Bot API as a bot that polls needs.
type fake struct {
	url string

	mu         sync.Mutex
	updates    []object // those that are not confirmed
	lastUpdate int
	idle       bool // the latest poll found nothing, and confirmed nothing
	messages   []object
	files      map[string][]byte
	posts      []kittest.Seen
	reactions  map[string][]string
	typed      map[string]bool
	limit      time.Duration
	forbidden  bool
	conflict   bool
	hangUp     bool // after the next post, in place of its answer
	// outage says whether a request, by its method or its file, gets a proxy's 502.
	outage func(method string) bool
}

func newFake(t *testing.T) *fake {
	f := &fake{files: map[string][]byte{}, reactions: map[string][]string{}, typed: map[string]bool{}}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

func refusal(code int, description string, parameters ...any) object {
	answer := object{"ok": false, "error_code": code, "description": description}
	if len(parameters) > 0 {
		answer["parameters"] = object{parameters[0].(string): parameters[1]}
	}
	return answer
}

func result(value any) object { return object{"ok": true, "result": value} }

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	folder, method := path.Split(r.URL.Path)
	answer := refusal(401, "Unauthorized")
	if f.outage != nil && f.outage(method) {
		http.Error(w, "<html>Bad Gateway</html>", http.StatusBadGateway)
		return
	}
	switch folder {
	case "/file/bot" + token + "/":
		_, _ = w.Write(f.files[method])
		return
	case "/bot" + token + "/":
		answer = f.answer(method, r)
	}
	if code, failed := answer["error_code"].(int); failed {
		w.WriteHeader(code)
	}
	_ = json.NewEncoder(w).Encode(answer)
}

func (f *fake) answer(method string, r *http.Request) object {
	switch method {
	case "getMe":
		return result(self)
	case "getUpdates":
		if f.conflict {
			return refusal(409, "Conflict: terminated by other getUpdates request")
		}
		offset, _ := strconv.Atoi(r.FormValue("offset"))
		f.updates = slices.DeleteFunc(f.updates, func(u object) bool { return u["update_id"].(int) < offset })
		if f.idle = offset == 0 && len(f.updates) == 0; len(f.updates) == 0 {
			f.mu.Unlock()
			time.Sleep(20 * time.Millisecond)
			f.mu.Lock()
			return result([]object{})
		}
		return result(f.updates[:min(len(f.updates), 100)])
	case "getFile":
		return result(object{"file_path": r.FormValue("file_id")})
	case "sendChatAction":
		f.typed[r.FormValue("chat_id")] = r.FormValue("action") == "typing"
		return result(true)
	case "setMessageReaction":
		var wanted []struct{ Type, Emoji string }
		_ = json.Unmarshal([]byte(r.FormValue("reaction")), &wanted)
		var shown []string
		for _, reaction := range wanted {
			if reaction.Type != "emoji" || !slices.Contains([]string{"👍", "😴", "❤"}, reaction.Emoji) {
				return refusal(400, "Bad Request: REACTION_INVALID")
			}
			shown = append(shown, reaction.Emoji)
		}
		f.reactions[r.FormValue("message_id")] = shown
		return result(true)
	case "sendMessage":
		return f.send(r)
	}
	return refusal(404, "Not Found")
}

func (f *fake) send(r *http.Request) object {
	seen := kittest.Seen{Channel: r.FormValue("chat_id"), Thread: r.FormValue("message_thread_id"), Text: r.FormValue("text"), At: time.Now()}
	units, wait := utf16.Encode([]rune(seen.Text)), f.limit
	switch f.limit = 0; {
	case wait > 0:
		return refusal(429, "Too Many Requests", "retry_after", wait.Seconds())
	case seen.Channel == strconv.Itoa(supergroupLeft):
		return refusal(400, "Bad Request: group chat was upgraded to a supergroup chat", "migrate_to_chat_id", group)
	case seen.Channel != f.Channel(true) && seen.Channel != f.Channel(false):
		return refusal(400, "Bad Request: chat not found")
	case f.forbidden:
		return refusal(400, "Bad Request: not enough rights to send text messages to the chat")
	case strings.TrimSpace(seen.Text) == "":
		return refusal(400, "Bad Request: message text is empty")
	case len(units) > 4096:
		return refusal(400, "Bad Request: message is too long")
	}
	var entities []struct {
		Type, URL      string
		Offset, Length int
	}
	_ = json.Unmarshal([]byte(r.FormValue("entities")), &entities)
	for _, e := range entities {
		if e.Length <= 0 || e.Offset+e.Length > len(units) || e.Type == "text_link" && (!strings.Contains(e.URL, ".") || strings.Contains(e.URL, "..")) {
			return refusal(400, "Bad Request: can't parse entities")
		}
		switch covered := string(utf16.Decode(units[e.Offset : e.Offset+e.Length])); e.Type {
		case "bold":
			seen.Bold = append(seen.Bold, covered)
		case "code", "pre":
			seen.Code = append(seen.Code, covered)
		}
	}
	if f.posts = append(f.posts, seen); f.hangUp {
		panic(http.ErrAbortHandler)
	}
	f.mu.Unlock()
	time.Sleep(20 * time.Millisecond) // the post shows before its answer is there
	f.mu.Lock()
	return result(f.keep(object{"from": self, "text": seen.Text}))
}

func (f *fake) keep(m object) object {
	m["message_id"], m["date"] = len(f.messages)+1, time.Now().Unix()
	f.messages = append(f.messages, m)
	return m
}

func (f *fake) message(id string) object {
	n, _ := strconv.Atoi(id)
	return f.messages[n-1]
}

// update queues a copy of a value.
func (f *fake) update(kind string, value object) {
	f.lastUpdate++
	encoded, _ := json.Marshal(value)
	f.updates = append(f.updates, object{"update_id": f.lastUpdate, kind: json.RawMessage(encoded)})
}

func (f *fake) do(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *fake) Env() map[string]string {
	return map[string]string{"TELEGRAM_BOT_TOKEN": token, "TELEGRAM_API_URL": f.url}
}

func (f *fake) Person() string { return strconv.Itoa(person) }

func (f *fake) Channel(direct bool) string {
	return strconv.Itoa(map[bool]int{true: person, false: group}[direct])
}

func (f *fake) Thread(head string) (channel, thread string) { return f.Channel(false), head }

func (f *fake) Say(s kittest.Said) string { return f.sayWith(s, nil) }

func (f *fake) sayWith(s kittest.Said, more object) (id string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	m := object{"from": object{"id": person, "first_name": "Person"}, "chat": object{"id": group, "type": "supergroup", "title": "Team"}}
	if s.Direct {
		m["chat"] = object{"id": person, "type": "private", "first_name": "Person"}
	}
	text, entities := "text", "entities"
	if s.File != nil {
		text, entities, id = "caption", "caption_entities", fmt.Sprint("file", len(f.files))
		f.files[id] = s.File.Data
		if s.File.Type == "image/png" {
			m["photo"] = []object{{"file_id": "a thumbnail", "width": 1}, {"file_id": id, "width": 2}}
		} else {
			m["document"] = object{"file_id": id, "file_name": s.File.Name, "mime_type": s.File.Type}
		}
	}
	if m[text] = s.Text; s.Mention {
		m[text], m[entities] = "😀 @The_Bot "+s.Text, []object{{"type": "mention", "offset": 3, "length": 8}}
	}
	if s.Thread != "" {
		m["is_topic_message"], m["message_thread_id"] = true, json.Number(s.Thread)
		m["reply_to_message"] = object{"message_id": json.Number(s.Thread), "from": self, "forum_topic_created": object{"name": "Topic"}}
	}
	if s.ReplyTo != "" {
		m["reply_to_message"], m["message_thread_id"] = f.message(s.ReplyTo), json.Number(s.ReplyTo)
	}
	for name, value := range more {
		m[name] = value
	}
	f.update("message", f.keep(m))
	return strconv.Itoa(len(f.messages))
}

func (f *fake) Edit(id, text string) {
	f.do(func() {
		m := f.message(id)
		m["text"], m["edit_date"] = text, time.Now().Unix()
		f.update("edited_message", m)
	})
}

// Delete does nothing: bots are not told.
func (f *fake) Delete(string) {}

func (f *fake) Posts() (posts []kittest.Seen) {
	f.do(func() { posts = slices.Clone(f.posts) })
	return posts
}

func (f *fake) Reactions(message string) (emoji []string) {
	f.do(func() { emoji = f.reactions[message] })
	return emoji
}

func (f *fake) Typed(channel string) (typed bool) {
	f.do(func() { typed = f.typed[channel] })
	return typed
}

func (f *fake) Limit(wait time.Duration) { f.do(func() { f.limit = wait }) }
func (f *fake) Forbid()                  { f.do(func() { f.forbidden = true }) }
