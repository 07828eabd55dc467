package discord

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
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
	"unicode/utf16"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/mcpl/internal/kit/kittest"
)

type object = map[string]any

const token, guildID, botRole, group, hidden, direct = "a.secret.token", "100", "101", "200", "201", "300"

var (
	botUser = object{"id": "1", "username": "The Bot", "global_name": nil, "bot": true}
	person  = object{"id": "2", "username": "tester", "global_name": "A Tester"}
)

// fake is Discord's REST API and gateway, for one guild. A session keeps its events, so that it can be resumed.
type fake struct {
	*httptest.Server
	sync.Mutex
	channels  map[string]object
	messages  []object // oldest first
	files     map[string][]byte
	reactions map[string][]string
	typed     map[string]bool
	nonces    map[string]object
	posts     []kittest.Seen
	lastID    int64
	ahead     time.Duration // of the real clock

	socket     *websocket.Conn
	session    string
	events     []object
	identifies []time.Time
	resumes    int

	flags      int
	remaining  int  // identifies
	heartbeat  int  // in milliseconds
	deaf       bool // to heartbeats
	invalid    bool // every session is refused
	limit      time.Duration
	limitUntil time.Time
	forbidden  bool
	loseAnswer bool   // to the next post
	broken     string // the channel of which all that is read is an error
	kicked     bool
}

func newFake(t *testing.T) *fake {
	f := &fake{
		channels: map[string]object{
			group: {"id": group, "type": 0, "name": "general", "guild_id": guildID, "permission_overwrites": []object{
				{"id": guildID, "type": 0, "allow": "0", "deny": "1024"}, {"id": botRole, "type": 0, "allow": "1024", "deny": "0"},
			}},
			hidden: {"id": hidden, "type": 0, "name": "staff", "guild_id": guildID, "last_message_id": nil, "permission_overwrites": []object{
				{"id": guildID, "type": 0, "allow": "0", "deny": "1024"},
			}},
			direct: {"id": direct, "type": 1, "recipients": []object{person}},
		},
		files: map[string][]byte{}, reactions: map[string][]string{}, typed: map[string]bool{}, nonces: map[string]object{},
		flags: 1 << 19, remaining: 1000, heartbeat: 41250,
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/gateway/", f.gateway)
	mux.HandleFunc("/attachments/{name}", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token was sent for a file")
		}
		var data []byte
		f.locked(func() { data = f.files[r.PathValue("name")] })
		_, _ = w.Write(data)
	})
	for pattern, serve := range map[string]func(*http.Request) (int, any){
		"GET /users/@me":        func(*http.Request) (int, any) { return 200, botUser },
		"GET /applications/@me": func(*http.Request) (int, any) { return 200, object{"flags": f.flags} },
		"GET /gateway/bot": func(*http.Request) (int, any) {
			return 200, object{"url": f.gatewayURL(), "shards": 1, "session_start_limit": object{"total": 1000, "remaining": f.remaining, "reset_after": 3600000}}
		},
		"GET /channels/{channel}":          func(r *http.Request) (int, any) { return 200, f.channels[r.PathValue("channel")] },
		"GET /channels/{channel}/messages": f.history,
		"GET /channels/{channel}/threads/archived/public": func(*http.Request) (int, any) {
			return 200, object{"threads": f.list(11, true)}
		},
		"POST /channels/{channel}/messages":                                   f.post,
		"POST /channels/{channel}/typing":                                     func(r *http.Request) (int, any) { f.typed[r.PathValue("channel")] = true; return 204, nil },
		"PUT /channels/{channel}/messages/{message}/reactions/{emoji}/@me":    f.react,
		"DELETE /channels/{channel}/messages/{message}/reactions/{emoji}/@me": f.react,
	} {
		mux.HandleFunc(strings.Replace(pattern, " ", " /api/v10", 1), func(w http.ResponseWriter, r *http.Request) {
			f.Lock()
			defer f.Unlock()
			var status int
			var answer any
			switch id := r.PathValue("channel"); {
			case r.Header.Get("Authorization") != "Bot "+token || !strings.HasPrefix(r.UserAgent(), "DiscordBot ("):
				status, answer = refuse(401, 0, "401: Unauthorized")
			case id != "" && id == f.broken && r.Method == http.MethodGet:
				status, answer = refuse(500, 0, "500: Internal Server Error")
			case id == hidden:
				status, answer = refuse(403, 50001, "Missing Access")
			case id != "" && f.channels[id] == nil:
				status, answer = refuse(404, 10003, "Unknown Channel")
			default:
				status, answer = serve(r)
			}
			w.Header().Set("Date", time.Now().Add(f.ahead).UTC().Format(http.TimeFormat))
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(answer)
		})
	}
	f.Server = httptest.NewServer(mux)
	t.Cleanup(f.Close)
	return f
}

func refuse(status, code int, message string) (int, any) {
	return status, object{"code": code, "message": message}
}

func (f *fake) locked(do func()) {
	f.Lock()
	defer f.Unlock()
	do()
}

func (f *fake) gatewayURL() string { return "ws" + strings.TrimPrefix(f.URL, "http") + "/gateway" }

func write(conn *websocket.Conn, frame object) {
	if encoded, _ := json.Marshal(frame); conn != nil {
		_ = conn.Write(context.Background(), websocket.MessageText, encoded)
	}
}

func (f *fake) gateway(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	f.locked(func() {
		write(conn, object{"op": 10, "d": object{"heartbeat_interval": f.heartbeat}, "s": nil, "t": nil})
	})
	for {
		_, frame, err := conn.Read(r.Context())
		if code := websocket.CloseStatus(err); code == 1000 || code == 1001 {
			f.forget()
		}
		if err != nil {
			return
		}
		var code websocket.StatusCode
		if f.locked(func() { code = f.command(conn, gjson.ParseBytes(frame)) }); r.FormValue("v") != "10" {
			code = 4012
		}
		if code != 0 {
			_ = conn.Close(code, "")
		}
	}
}

func (f *fake) command(conn *websocket.Conn, frame gjson.Result) (closeWith websocket.StatusCode) {
	op, d := frame.Get("op").Int(), frame.Get("d")
	if op == 2 {
		f.identifies, f.remaining = append(f.identifies, time.Now()), f.remaining-1
	}
	switch {
	case op == 1 && f.deaf:
	case op == 1:
		write(conn, object{"op": 11})
	case op != 2 && op != 6:
		return 4001
	case d.Get("token").Str != token:
		return 4004
	case f.invalid || op == 6 && d.Get("session_id").Str != f.session:
		write(conn, object{"op": 9, "d": false})
	case op == 6 && int(d.Get("seq").Int()) > len(f.events):
		return 4007
	case op == 6:
		for _, event := range f.events[d.Get("seq").Int():] {
			write(conn, event)
		}
		f.socket, f.resumes, f.deaf = conn, f.resumes+1, false
		f.emit("RESUMED", nil)
	case d.Get("intents").Int() != 1|1<<9|1<<12|1<<15 || d.Get("properties.os").Str == "":
		return 4013
	case f.flags == 0:
		return 4014
	default:
		f.socket, f.session, f.events = conn, f.newID(), nil
		guilds := map[bool][]object{false: {{"id": guildID, "unavailable": true}}, true: {}}[f.kicked]
		if f.emit("READY", object{"session_id": f.session, "resume_gateway_url": f.gatewayURL(), "user": botUser, "guilds": guilds}); f.kicked {
			break
		}
		f.emit("GUILD_CREATE", object{
			"id": guildID, "owner_id": "2", "joined_at": "2020-01-01T00:00:00.000000+00:00", "channels": f.list(0, false), "threads": f.list(11, false),
			"members": []object{{"user": botUser, "roles": []string{botRole}}},
			"roles": []object{
				{"id": guildID, "name": "@everyone", "permissions": "0"},
				{"id": botRole, "name": "The Bot", "permissions": regexp.MustCompile(`permissions=(\d+)`).FindStringSubmatch(guide)[1], "tags": object{"bot_id": "1"}},
			},
		})
	}
	return 0
}

func (f *fake) list(kind int, archived bool) (list []object) {
	for _, c := range f.channels {
		if c["type"] == kind && (c["archived"] == true) == archived {
			list = append(list, c)
		}
	}
	return list
}

// forget ends the session, as Discord does a while after its connection is lost.
func (f *fake) forget() { f.locked(func() { f.session, f.socket, f.events = "", nil, nil }) }

func (f *fake) emit(kind string, data object) {
	if id, _ := data["channel_id"].(string); f.channels[id]["guild_id"] != nil {
		data = maps.Clone(data)
		data["guild_id"] = guildID
	}
	encoded, _ := json.Marshal(data)
	f.events = append(f.events, object{"op": 0, "t": kind, "s": len(f.events) + 1, "d": json.RawMessage(encoded)})
	write(f.socket, f.events[len(f.events)-1])
}

func (f *fake) newID() string {
	f.lastID = max(f.lastID+1, (time.Now().Add(f.ahead).UnixMilli()-1420070400000)<<22+1)
	return strconv.FormatInt(f.lastID, 10)
}

func (f *fake) find(id string) object {
	if i := slices.IndexFunc(f.messages, func(m object) bool { return m["id"] == id }); i >= 0 {
		return f.messages[i]
	}
	return nil
}

func (f *fake) add(fields object) object {
	m := object{"id": f.newID(), "channel_id": group, "type": 0, "author": person, "edited_timestamp": nil}
	maps.Copy(m, fields)
	f.messages, f.channels[m["channel_id"].(string)]["last_message_id"] = append(f.messages, m), m["id"]
	f.emit("MESSAGE_CREATE", m)
	return m
}

// raw posts a message of any shape, by default from the person and in the group.
func (f *fake) raw(fields object) (id string) {
	f.locked(func() { id = f.add(fields)["id"].(string) })
	return id
}

func (f *fake) history(r *http.Request) (int, any) {
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	if limit < 1 || limit > 100 {
		return refuse(400, 50035, "Invalid Form Body")
	}
	page := []object{}
	for _, m := range slices.Backward(f.messages) {
		if before := r.FormValue("before"); m["channel_id"] == r.PathValue("channel") && len(page) < limit && (before == "" || m["id"].(string) < before) {
			page = append(page, m)
		}
	}
	return 200, page
}

var markup = regexp.MustCompile("(?s)```(?:\\w*\n)?(.*?)```|`([^`]+)`|\\*\\*(.+?)\\*\\*")

func (f *fake) post(r *http.Request) (int, any) {
	raw, _ := io.ReadAll(r.Body)
	body := gjson.ParseBytes(raw)
	content, nonce, allowed := body.Get("content").Str, body.Get("nonce").Str, body.Get("allowed_mentions")
	if f.limit > 0 {
		f.limitUntil, f.limit = time.Now().Add(f.limit), 0
	}
	switch wait := time.Until(f.limitUntil); {
	case wait > 0:
		return 429, object{"message": "You are being rate limited.", "retry_after": wait.Seconds(), "global": false}
	case f.forbidden:
		return refuse(403, 50013, "Missing Permissions")
	case strings.TrimSpace(content) == "":
		return refuse(400, 50006, "Cannot send an empty message")
	case len(utf16.Encode([]rune(content))) > 2000 || len(nonce) > 25:
		return refuse(400, 50035, "Invalid Form Body")
	case body.Get("enforce_nonce").Bool() && f.nonces[nonce] != nil:
		return 200, f.nonces[nonce]
	}
	seen := kittest.Seen{
		Channel: r.PathValue("channel"), At: time.Now(),
		PingsAll: !allowed.IsObject() || strings.Contains(allowed.Get("parse").Raw, "e") || len(allowed.Get("roles").Array()) > 0,
	}
	seen.Text = markup.ReplaceAllStringFunc(content, func(s string) string {
		parts := markup.FindStringSubmatch(s)
		if parts[3] != "" {
			seen.Bold = append(seen.Bold, parts[3])
		} else {
			seen.Code = append(seen.Code, parts[1]+parts[2])
		}
		return strings.Join(parts[1:], "")
	})
	f.posts, f.nonces[nonce] = append(f.posts, seen), f.add(object{"channel_id": seen.Channel, "author": botUser, "content": content})
	if f.loseAnswer {
		f.loseAnswer = false
		return 502, nil
	}
	return 200, f.nonces[nonce]
}

func (f *fake) react(r *http.Request) (int, any) {
	id, emoji := r.PathValue("message"), r.PathValue("emoji")
	if f.find(id) == nil {
		return refuse(404, 10008, "Unknown Message")
	} else if !slices.Contains([]string{"👍", "💤", "#️⃣", "party:7"}, emoji) {
		return refuse(400, 10014, "Unknown Emoji")
	}
	if f.reactions[id] = slices.DeleteFunc(f.reactions[id], func(s string) bool { return s == emoji }); r.Method == http.MethodPut {
		f.reactions[id] = append(f.reactions[id], emoji)
	}
	return 204, nil
}

func (f *fake) Env() map[string]string {
	return map[string]string{"DISCORD_TOKEN": token, "DISCORD_API_URL": f.URL + "/api/v10"}
}

func (*fake) Person() string { return "2" }

func (*fake) Channel(isDirect bool) string {
	if isDirect {
		return direct
	}
	return group
}

func (f *fake) Thread(head string) (string, string) {
	f.locked(func() {
		f.channels[head] = object{"id": head, "type": 11, "name": "a thread", "guild_id": guildID, "parent_id": group}
		f.emit("THREAD_CREATE", f.channels[head])
	})
	return head, ""
}

func (f *fake) Say(s kittest.Said) string {
	m := object{"channel_id": f.Channel(s.Direct), "content": s.Text}
	if s.Thread != "" {
		m["channel_id"] = s.Thread
	}
	if s.Mention {
		m["content"], m["mentions"] = "<@1> "+s.Text, []object{botUser}
	}
	f.Lock()
	defer f.Unlock()
	if s.ReplyTo != "" {
		m["type"], m["message_reference"], m["referenced_message"] = 19, object{"message_id": s.ReplyTo}, f.find(s.ReplyTo)
	}
	if a := s.File; a != nil {
		f.files[a.Name] = a.Data
		m["attachments"] = []object{{"filename": a.Name, "content_type": a.Type, "size": len(a.Data), "url": f.URL + "/attachments/" + a.Name + "?hm=1"}}
	}
	return f.add(m)["id"].(string)
}

func (f *fake) change(id string, fields object) {
	f.locked(func() { maps.Copy(f.find(id), fields); f.emit("MESSAGE_UPDATE", f.find(id)) })
}

func (f *fake) Edit(id, text string) {
	f.change(id, object{"content": text, "edited_timestamp": time.Now()})
}

func (f *fake) Delete(id string) {
	f.locked(func() {
		f.emit("MESSAGE_DELETE", object{"id": id, "channel_id": fmt.Sprint(f.find(id)["channel_id"])})
		f.messages = slices.DeleteFunc(f.messages, func(m object) bool { return m["id"] == id })
	})
}

func (f *fake) Posts() (posts []kittest.Seen) {
	f.locked(func() { posts = slices.Clone(f.posts) })
	return posts
}

func (f *fake) Reactions(id string) (emoji []string) {
	f.locked(func() { emoji = slices.Clone(f.reactions[id]) })
	return emoji
}

func (f *fake) Typed(channel string) (typed bool) {
	f.locked(func() { typed = f.typed[channel] })
	return typed
}

func (f *fake) Limit(wait time.Duration) { f.locked(func() { f.limit = wait }) }
func (f *fake) Forbid()                  { f.locked(func() { f.forbidden = true }) }

func (f *fake) logins() (identifies []time.Time, resumes int) {
	f.locked(func() { identifies, resumes = slices.Clone(f.identifies), f.resumes })
	return identifies, resumes
}
