package mcpl

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing/synctest"

	"github.com/tidwall/gjson"
)

// chatManifest is what a fake offers unless a test says otherwise.
const chatManifest = `{"version": "0.5", "pushEvents": true,
	"channels": {"register": true, "lifecycle": true, "publish": true, "incoming": true},
	"featureSets": {"chat": {"uses": ["pushEvents", "tools"]}}}`

// fullManifest offers everything.
const fullManifest = `{"version": "0.5", "pushEvents": true, "channels": true, "contextHooks": true, "modelInfo": true,
	"inferenceLifecycle": true, "inferenceRequest": true,
	"featureSets": {"chat": {"uses": ["pushEvents", "tools"]}, "think": {"uses": ["inferenceRequest"]}}}`

// A behaviour returns the members of the answer to a request, or nothing for silence.
type behaviour func(params gjson.Result) string

func result(json string) string { return `"result":` + json }
func failure(code int) string   { return fmt.Sprintf(`"error":{"code":%d,"message":"no"}`, code) }

// A fake is a scripted server in memory. Like the real ones, it handles one request at a time. The methods that a test
// calls return once the host has done all that it can without time passing.
type fake struct {
	Server
	rig *rig

	mu          sync.Mutex
	manifest    string // empty for plain MCP
	behaviours  map[string]behaviour
	links       []*link
	lastID      int
	down        bool // it fails to start
	stuckCloses int  // how many more closes fail
	overlapped  bool // a link was opened beside an earlier one
}

func newFake(r *rig, id string) *fake {
	f := &fake{Server: Server{ID: id, Command: "fake"}, rig: r, manifest: chatManifest, behaviours: map[string]behaviour{}}
	f.handle("initialize", func(gjson.Result) string {
		f.mu.Lock()
		defer f.mu.Unlock()
		capabilities := `"tools":{}`
		if f.manifest != "" {
			capabilities += `,"experimental":{"mcpl":` + f.manifest + `}`
		}
		return result(`{"protocolVersion":"2024-11-05","serverInfo":{"name":"fake","version":"1"},"capabilities":{` + capabilities + `}}`)
	})
	f.handle("mcpl/manifest", func(gjson.Result) string {
		f.mu.Lock()
		defer f.mu.Unlock()
		return result(f.manifest)
	})
	f.on("featureSets/update", result(`{"accepted":true}`))
	f.on("tools/list", result(`{"tools":[{"name":"look"},{"name":"touch"}]}`))
	f.on("tools/call", result(`{"content":[{"type":"text","text":"done"}]}`))
	f.on("channels/list", result(`{"channels":[]}`))
	f.on("channels/open", result(`{}`))
	f.on("channels/close", result(`{"closed":true}`))
	f.on("channels/publish", result(`{"delivered":true}`))
	return f
}

func (f *fake) set(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *fake) handle(method string, b behaviour) { f.set(func() { f.behaviours[method] = b }) }
func (f *fake) on(method, answer string) {
	f.handle(method, func(gjson.Result) string { return answer })
}
func (f *fake) ignore(method string) { f.on(method, "") }

func (f *fake) connect() *fake {
	f.rig.t.Helper()
	must(f.rig.t, f.rig.Connect(f.rig.ctx, f.Server))
	synctest.Wait()
	return f
}

func (f *fake) launch() *fake {
	f.rig.t.Helper()
	must(f.rig.t, f.rig.Launch(f.Server))
	synctest.Wait()
	return f
}

func (f *fake) update() UpdateResult {
	f.rig.t.Helper()
	update, err := f.rig.Update(f.rig.ctx, f.Server)
	must(f.rig.t, err)
	synctest.Wait()
	return update
}

// revise changes the manifest and announces that.
func (f *fake) revise(manifest string) {
	f.set(func() { f.manifest = manifest })
	f.notify("mcpl/manifestChanged", `{"revision":"sha256:new","domains":["capabilities"]}`)
}

func (f *fake) status() Status {
	f.rig.t.Helper()
	for _, s := range f.rig.Status() {
		if s.ID == f.ID {
			return s
		}
	}
	f.rig.t.Fatalf("server %s is not in the registry", f.ID)
	return Status{}
}

func (f *fake) warnings() string { return strings.Join(f.status().Warnings, "\n") }

func (f *fake) starts() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.links)
}

func (f *fake) link() *link {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.links[len(f.links)-1]
}

func (f *fake) write(frame string) {
	f.link().send(frame)
	synctest.Wait()
}

func (f *fake) notify(method, params string) { f.write(notification(method, params)) }

// request sends a request without waiting for anything, and returns its id.
func (f *fake) request(method, params string) (id string) {
	f.set(func() { f.lastID++; id = strconv.Itoa(f.lastID) })
	f.link().send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`, id, method, params))
	return id
}

func (f *fake) ask(method, params string) (id string) {
	defer synctest.Wait()
	return f.request(method, params)
}

// answer returns the frame that answers a request on the newest link, if there is one yet.
func (f *fake) answer(id string) gjson.Result { return f.link().answer(id) }

func (f *fake) call(method, params string) gjson.Result {
	f.rig.t.Helper()
	answer := f.answer(f.ask(method, params))
	if !answer.Exists() {
		f.rig.t.Fatalf("%s got no answer", method)
	}
	return answer
}

// reply answers the newest request for a method that the fake has ignored.
func (f *fake) reply(method, answer string) {
	f.write(`{"jsonrpc":"2.0","id":` + f.last(method).Get("id").Raw + `,` + answer + `}`)
}

// got returns the frames with a method that came on the newest link.
func (f *fake) got(method string) (frames []gjson.Result) {
	synctest.Wait()
	for _, frame := range f.link().frames() {
		if frame.Get("method").Str == method {
			frames = append(frames, frame)
		}
	}
	return frames
}

// each returns one member of every frame with a method.
func (f *fake) each(method, path string) (values []string) {
	for _, frame := range f.got(method) {
		values = append(values, frame.Get(path).String())
	}
	return values
}

func (f *fake) last(method string) gjson.Result {
	f.rig.t.Helper()
	frames := f.got(method)
	if len(frames) == 0 {
		f.rig.t.Fatalf("the server got no %s", method)
	}
	return frames[len(frames)-1]
}

func (f *fake) hangUp() {
	f.link().hangUp()
	synctest.Wait()
}

func (f *fake) register(ids ...string) *fake {
	f.call("channels/register", channelList(ids...))
	return f
}

func (f *fake) open() (*link, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.links) > 0 && !f.links[len(f.links)-1].isClosed() {
		f.overlapped = true
	}
	l := &link{
		fake: f, toHost: make(chan string, 64), toServer: make(chan gjson.Result, 1024),
		closed: make(chan struct{}), answers: map[string]gjson.Result{},
	}
	if f.links = append(f.links, l); f.down {
		l.cut()
		return nil, errors.New("the fake is down")
	}
	go l.serve()
	return l, nil
}

// A link is one connection to a fake.
type link struct {
	fake     *fake
	toHost   chan string // an empty frame is the end
	toServer chan gjson.Result
	closed   chan struct{}
	once     sync.Once

	mu       sync.Mutex
	deaf     bool // it has stopped reading
	received []gjson.Result
	answers  map[string]gjson.Result
}

func (l *link) serve() {
	for {
		select {
		case <-l.closed:
			return
		case frame := <-l.toServer:
			var b behaviour
			l.fake.set(func() { b = l.fake.behaviours[frame.Get("method").Str] })
			answer := failure(-32601)
			if b != nil {
				answer = b(frame.Get("params"))
			}
			if id := frame.Get("id"); id.Exists() && answer != "" {
				l.send(`{"jsonrpc":"2.0","id":` + id.Raw + `,` + answer + `}`)
			}
		}
	}
}

func (l *link) send(frame string) {
	select {
	case l.toHost <- frame:
	case <-l.closed:
	}
}

func (l *link) hangUp() { l.send("") }
func (l *link) cut()    { l.once.Do(func() { close(l.closed) }) }

func (l *link) isClosed() bool {
	select {
	case <-l.closed:
		return true
	default:
		return false
	}
}

func (l *link) stopReading() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.deaf = true
}

func (l *link) frames() []gjson.Result {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.received)
}

func (l *link) answer(id string) gjson.Result {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.answers[id]
}

func (l *link) Read() ([]byte, error) {
	select {
	case frame := <-l.toHost:
		if frame != "" {
			return []byte(frame), nil
		}
	case <-l.closed:
	}
	return nil, io.EOF
}

func (l *link) Write(frames ...[]byte) error {
	for _, data := range frames {
		frame := gjson.Parse(string(data))
		isAnswer := !frame.Get("method").Exists()
		l.mu.Lock()
		deaf := l.deaf
		if !deaf {
			l.received = append(l.received, frame)
		}
		if !deaf && isAnswer {
			l.answers[frame.Get("id").Raw] = frame
		}
		l.mu.Unlock()
		if deaf {
			<-l.closed
			return io.ErrClosedPipe
		}
		if !isAnswer {
			l.toServer <- frame
		}
	}
	return nil
}

func (l *link) Close() (err error) {
	l.fake.set(func() {
		if l.fake.stuckCloses > 0 {
			l.fake.stuckCloses--
			err = errors.New("the process will not end")
		}
	})
	if err == nil {
		l.cut()
	}
	return err
}

func notification(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":%s}`, method, params)
}

func descriptor(id string) string {
	return fmt.Sprintf(`{"id":%q,"type":"test","label":"#%s","address":{"channelId":"raw-%[2]s"}}`, id, id)
}

func channelList(ids ...string) string {
	var list []string
	for _, id := range ids {
		list = append(list, descriptor(id))
	}
	return `{"channels":[` + strings.Join(list, ",") + `]}`
}

// object joins members into an object. Of two with one name, the host takes the later.
func object(members ...string) string { return "{" + strings.Join(members, ",") + "}" }

// message returns a message whose id is its text.
func message(channel, text string, members ...string) string {
	return object(append([]string{fmt.Sprintf(`"channelId":%q,"messageId":%q,"content":[{"type":"text","text":%[2]q}]`, channel, text)}, members...)...)
}

func incoming(messages ...string) string { return `{"messages":[` + strings.Join(messages, ",") + `]}` }

// push returns an event whose id is its text.
func push(text string, members ...string) string {
	return object(append([]string{fmt.Sprintf(`"featureSet":"chat","eventId":%q,"payload":{"content":[{"type":"text","text":%[1]q}]}`, text)}, members...)...)
}
