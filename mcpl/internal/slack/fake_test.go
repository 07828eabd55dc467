package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/mcpl/internal/kit/kittest"
)

type object = map[string]any

const botUser, person, group, direct = "U0BOT", "U0PERSON", "C0GROUP", "D0DIRECT"

// fake is Slack's Web API and Socket Mode. It never sends an event again, so what is missed must come from history.
type fake struct {
	*httptest.Server
	sync.Mutex
	scopes    []string
	channels  map[string]object
	messages  []object // oldest first
	files     map[string][]byte
	reactions map[string][]string
	posts     []kittest.Seen
	last      time.Time
	socket    *websocket.Conn
	unacked   map[string]bool
	limits    map[string]time.Duration // by method, for its next call
	failures  map[string]string        // by method and channel
}

func newFake(t *testing.T) *fake {
	f := &fake{
		scopes: strings.Fields(strings.ReplaceAll(regexp.MustCompile(`bot: \[([^\]]*)`).FindStringSubmatch(guide)[1], ",", " ")),
		channels: map[string]object{
			group:  {"id": group, "name": "general", "is_channel": true},
			direct: {"id": direct, "is_im": true, "user": person},
		},
		files: map[string][]byte{}, reactions: map[string][]string{}, unacked: map[string]bool{},
		limits: map[string]time.Duration{}, failures: map[string]string{},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/api/{method}", f.api)
	mux.HandleFunc("/link", f.link)
	mux.HandleFunc("/files/{name}", func(w http.ResponseWriter, r *http.Request) {
		f.Lock()
		data := f.files[r.PathValue("name")]
		if r.Header.Get("Authorization") != "Bearer xoxb-secret" || !slices.Contains(f.scopes, "files:read") {
			data = []byte("<html>Sign in</html>")
		}
		f.Unlock()
		_, _ = w.Write(data)
	})
	f.Server = httptest.NewServer(mux)
	t.Cleanup(f.Close)
	return f
}

func (f *fake) locked(do func()) {
	f.Lock()
	defer f.Unlock()
	do()
}

func (f *fake) link(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	f.locked(func() { f.socket = conn; f.send(object{"type": "hello", "num_connections": 1}) })
	for {
		_, frame, err := conn.Read(r.Context())
		if err != nil {
			return
		}
		f.locked(func() { delete(f.unacked, gjson.GetBytes(frame, "envelope_id").Str) })
	}
}

func (f *fake) send(frame object) {
	if encoded, _ := json.Marshal(frame); f.socket != nil {
		_ = f.socket.Write(context.Background(), websocket.MessageText, encoded)
	}
}

func (f *fake) emit(event object) {
	id := f.stamp()
	f.unacked[id] = true
	f.send(object{"type": "events_api", "envelope_id": id, "payload": object{"type": "event_callback", "event": event}})
}

func (f *fake) stamp() string {
	if f.last = f.last.Add(time.Microsecond); time.Now().After(f.last) {
		f.last = time.Now()
	}
	return fmt.Sprintf("%d.%06d", f.last.Unix(), f.last.Nanosecond()/1000)
}

func (f *fake) find(ts any) object {
	if i := slices.IndexFunc(f.messages, func(m object) bool { return m["ts"] == ts }); i >= 0 {
		return f.messages[i]
	}
	return nil
}

func (f *fake) add(m object) string {
	if m["type"] = "message"; m["ts"] == nil {
		m["ts"] = f.stamp()
	}
	if head := f.find(m["thread_ts"]); head != nil {
		head["thread_ts"], head["latest_reply"], m["parent_user_id"] = head["ts"], m["ts"], head["user"]
	}
	f.messages = append(f.messages, m)
	f.emit(m)
	return m["ts"].(string)
}

var scopeOf = map[string]string{
	"chat.postMessage": "chat:write", "reactions.add": "reactions:write", "reactions.remove": "reactions:write", "users.info": "users:read",
	"users.conversations": "mpim:read", "conversations.history": "channels:history", "conversations.replies": "channels:history",
}

func (f *fake) api(w http.ResponseWriter, r *http.Request) {
	f.Lock()
	defer f.Unlock()
	method, want := r.PathValue("method"), "xoxb-secret"
	if method == "apps.connections.open" {
		want = "xapp-secret"
	}
	if wait := f.limits[method]; wait > 0 {
		delete(f.limits, method)
		w.Header().Set("Retry-After", strconv.Itoa(int(wait.Seconds())))
		w.WriteHeader(http.StatusTooManyRequests)
		return
	}
	answer, failure := object{}, f.failures[method+" "+r.FormValue("channel")]
	switch scope := scopeOf[method]; {
	case cmp.Or(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.PostFormValue("token")) != want:
		failure = "invalid_auth"
	case scope != "" && !slices.Contains(f.scopes, scope):
		failure, answer["needed"] = "missing_scope", scope
	case r.Form.Has("channel") && f.channels[r.FormValue("channel")] == nil:
		failure = "channel_not_found"
	case failure == "":
		failure = f.call(method, r, answer)
	}
	if answer["ok"] = failure == ""; failure != "" {
		answer["error"] = failure
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-OAuth-Scopes", strings.Join(f.scopes, ","))
	_ = json.NewEncoder(w).Encode(answer)
}

func (f *fake) call(method string, r *http.Request, answer object) (failure string) {
	arg := r.FormValue
	page := func(key string, all []object, most int) {
		from, _ := strconv.Atoi(arg("cursor"))
		to := min(from+most, len(all))
		if answer[key] = all[from:to]; to < len(all) {
			answer["has_more"], answer["response_metadata"] = true, object{"next_cursor": strconv.Itoa(to)}
		}
	}
	switch method {
	case "auth.test":
		answer["user"], answer["user_id"], answer["bot_id"] = "ganglion", botUser, "B0BOT"
	case "apps.connections.open":
		answer["url"] = "ws" + strings.TrimPrefix(f.URL, "http") + "/link"
	case "users.info":
		if arg("user") != person {
			return "user_not_found"
		}
		answer["user"] = object{"id": person, "name": "tester", "profile": object{"display_name": "A Tester"}}
	case "users.conversations":
		page("channels", slices.SortedFunc(maps.Values(f.channels), func(a, b object) int { return cmp.Compare(a["id"].(string), b["id"].(string)) }), 1)
	case "conversations.info":
		answer["channel"] = f.channels[arg("channel")]
	case "conversations.history", "conversations.replies":
		var found []object
		for _, m := range f.messages {
			ts := m["ts"].(string)
			thread, _ := m["thread_ts"].(string)
			inRange := m["channel"] == arg("channel") && ts > arg("oldest") && ts < cmp.Or(arg("latest"), "9")
			if arg("ts") == "" && inRange && (thread == "" || thread == ts) || arg("ts") != "" && (ts == arg("ts") || inRange && thread == arg("ts")) {
				found = append(found, m)
			}
		}
		if arg("ts") == "" {
			slices.Reverse(found)
		} else if len(found) == 0 {
			return "thread_not_found"
		}
		page("messages", found, 100)
	case "chat.postMessage":
		return f.post(r, answer)
	case "reactions.add", "reactions.remove":
		ts, name := arg("timestamp"), arg("name")
		switch has := slices.Contains(f.reactions[ts], name); {
		case !slices.Contains([]string{"+1", "+1::skin-tone-4", "zzz", "thinking_face", "heart", "shipit"}, name):
			return "invalid_name"
		case f.find(ts) == nil:
			return "message_not_found"
		case method == "reactions.add" && has:
			return "already_reacted"
		case method == "reactions.add":
			f.reactions[ts] = append(f.reactions[ts], name)
		case !has:
			return "no_reaction"
		default:
			f.reactions[ts] = slices.DeleteFunc(f.reactions[ts], func(s string) bool { return s == name })
		}
	default:
		return "unknown_method"
	}
	return ""
}

func (f *fake) post(r *http.Request, answer object) (failure string) {
	text := r.FormValue("text")
	seen := kittest.Seen{
		Channel: r.FormValue("channel"), Thread: r.FormValue("thread_ts"), At: time.Now(),
		PingsAll: strings.Contains(text, "<!") || r.FormValue("link_names") != "" || r.FormValue("parse") == "full",
	}
	for _, part := range gjson.Get(r.FormValue("blocks"), "0.elements").Array() {
		for _, e := range part.Get("elements").Array() {
			kind, s := e.Get("type").Str, e.Get("text").Str
			if kind == "text" && s == "" || kind == "link" && e.Get("url").Str == "" {
				return "invalid_blocks"
			} else if kind == "user" {
				s = "(user " + e.Get("user_id").Str + ")"
			}
			seen.Text += s
			seen.PingsAll = seen.PingsAll || kind == "broadcast" || kind == "usergroup"
			if e.Get("style.bold").Bool() {
				seen.Bold = append(seen.Bold, s)
			}
			if e.Get("style.code").Bool() || part.Get("type").Str == "rich_text_preformatted" {
				seen.Code = append(seen.Code, s)
			}
		}
		seen.Text += "\n"
	}
	if seen.Text == "" {
		return "invalid_blocks"
	} else if len([]rune(text)) > 40000 || len([]rune(seen.Text)) > 12000 {
		return "msg_too_long"
	}
	f.posts = append(f.posts, seen)
	m := object{"channel": seen.Channel, "user": botUser, "bot_id": "B0BOT", "text": text}
	if seen.Thread != "" {
		m["thread_ts"] = seen.Thread
	}
	answer["channel"], answer["ts"] = seen.Channel, f.add(m)
	return ""
}

func (f *fake) Env() map[string]string {
	return map[string]string{botToken: "xoxb-secret", appToken: "xapp-secret", "SLACK_API_URL": f.URL + "/api"}
}

func (*fake) Person() string                      { return person }
func (*fake) Thread(head string) (string, string) { return group, head }
func (*fake) Typed(string) bool                   { return false }

func (*fake) Channel(isDirect bool) string {
	if isDirect {
		return direct
	}
	return group
}

var escape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func (f *fake) Say(s kittest.Said) string {
	f.Lock()
	defer f.Unlock()
	m := object{"channel": f.Channel(s.Direct), "user": person, "text": escape.Replace(s.Text)}
	if s.Mention {
		m["text"] = "<@" + botUser + "> " + escape.Replace(s.Text)
	}
	if s.Thread != "" {
		m["thread_ts"] = s.Thread
	}
	if quoted := f.find(s.ReplyTo); quoted != nil {
		m["attachments"] = []object{{
			"is_share": true, "ts": s.ReplyTo, "author_id": quoted["user"], "text": quoted["text"],
			"from_url": fmt.Sprintf("https://example.slack.com/archives/%s/p%s", quoted["channel"], strings.ReplaceAll(s.ReplyTo, ".", "")),
		}}
	}
	if a := s.File; a != nil {
		f.files[a.Name], m["subtype"] = a.Data, "file_share"
		m["files"] = []object{{"id": "F1", "name": a.Name, "mimetype": a.Type, "size": len(a.Data), "url_private": f.URL + "/files/" + a.Name}}
	}
	ts := f.add(m)
	if s.Mention {
		again := maps.Clone(m)
		again["type"] = "app_mention"
		f.emit(again)
	}
	return ts
}

// raw posts a message of any shape, by default from the person and in the group.
func (f *fake) raw(m object) (ts string) {
	whole := object{"channel": group, "user": person}
	maps.Copy(whole, m)
	f.locked(func() { ts = f.add(whole) })
	return ts
}

func (f *fake) change(id string, fields object) {
	f.Lock()
	defer f.Unlock()
	m := f.find(id)
	before := maps.Clone(m)
	maps.Copy(m, fields)
	f.emit(object{"type": "message", "subtype": "message_changed", "hidden": true, "channel": m["channel"], "ts": f.stamp(), "message": m, "previous_message": before})
}

func (f *fake) Edit(id, text string) {
	f.change(id, object{"text": text, "edited": object{"user": person, "ts": fmt.Sprint(time.Now().Unix()+1, ".000000")}})
}

func (f *fake) Delete(id string) {
	f.Lock()
	defer f.Unlock()
	m := f.find(id)
	f.messages = slices.DeleteFunc(f.messages, func(m object) bool { return m["ts"] == id })
	f.emit(object{"type": "message", "subtype": "message_deleted", "hidden": true, "channel": m["channel"], "ts": f.stamp(), "deleted_ts": id, "previous_message": m})
}

func (f *fake) Posts() (posts []kittest.Seen) {
	f.locked(func() { posts = slices.Clone(f.posts) })
	return posts
}

func (f *fake) Reactions(id string) (names []string) {
	f.locked(func() { names = slices.Clone(f.reactions[id]) })
	return names
}

func (f *fake) Limit(wait time.Duration) { f.locked(func() { f.limits["chat.postMessage"] = wait }) }
func (f *fake) Forbid() {
	f.locked(func() { f.failures["chat.postMessage "+group] = "restricted_action" })
}
