package postgres

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/internal/pgtest"
	"github.com/ganglion-rt/ganglion/runtime/internal/cluster"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

const password = "hunter2"

func join(t *testing.T, o Options) (cluster.Member, error) {
	t.Helper()
	shard, err := New(o)
	if err != nil {
		return nil, err
	}
	if printed := fmt.Sprintf("%v %+v %#v", shard, shard, shard); strings.Contains(printed, password) {
		t.Errorf("the password is in %s", printed)
	}
	m, err := shard.Join(t.Context(), cluster.Self{Log: zap.NewNop()})
	if err == nil {
		t.Cleanup(m.Leave)
	}
	return m, err
}

func mustJoin(t *testing.T, o Options) *member {
	t.Helper()
	m, err := join(t, o)
	if err != nil {
		t.Fatal(err)
	}
	return m.(*member)
}

func refused(t *testing.T, o Options, words string) {
	t.Helper()
	if _, err := join(t, o); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), password) {
		t.Errorf("%+v: got %v, want %q and no password", o, err, words)
	}
}

func execute(t *testing.T, sql string) {
	t.Helper()
	if _, err := pgtest.Connect(t, pgtest.URL(t)).Exec(t.Context(), sql); err != nil {
		t.Fatal(err)
	}
}

func TestBadOptionsAreNamedWithoutThePassword(t *testing.T) {
	for _, database := range []string{
		"", "hunter2", "mysql://u:hunter2@127.0.0.1:1/db?a=b", "postgres://u:hunter2@127.0.0.1:port/db", "postgres://u:hunter2%@127.0.0.1:1/db",
		"postgres://127.0.0.1:1/hunter2@127.0.0.1/db", "postgres://127.0.0.1:1?hunter2@127.0.0.1/db", "postgres://127.0.0.1:1#hunter2@127.0.0.1/db",
		"postgres://u:hunter2@127.0.0.1:1/db?sslmode=never", "host=127.0.0.1 port=1 password='hunter2", "postgres:/u:hunter2@127.0.0.1:1/db?a=b",
	} {
		refused(t, Options{Database: database}, "is not a URL")
	}
	const closedPort = "postgres://u:hunter2@127.0.0.1:1/db"
	refused(t, Options{Database: closedPort}, "connection refused")
	refused(t, Options{Database: " " + closedPort + "\n"}, "connection refused")
	refused(t, Options{Database: "host=127.0.0.1 port=1 password=hunter2://"}, "connection refused")
	refused(t, Options{Database: closedPort + "?sslmode=verify-full&sslrootcert=missing.pem"}, "missing.pem")
	refused(t, Options{Database: closedPort, Name: `a"; DROP`}, "the shard's name")
	refused(t, Options{Database: closedPort, Node: "a\nb"}, "the node's name")
	refused(t, Options{Database: closedPort, Lease: time.Millisecond}, "the lease is 1ms")
}

func TestAUserNeedsTheRightToCreateASchemaOrOneOfItsOwn(t *testing.T) {
	t.Parallel()
	name := pgtest.Name()
	execute(t, "CREATE ROLE "+name+" LOGIN")
	address, _ := url.Parse(pgtest.URL(t))
	address.User = url.UserPassword(name, password)
	o := Options{Database: address.String(), Name: name}
	refused(t, o, "may not create or use the schema ganglion_"+name)
	execute(t, "CREATE SCHEMA ganglion_"+name)
	refused(t, o, "may not create or use the schema ganglion_"+name)
	execute(t, "ALTER SCHEMA ganglion_"+name+" OWNER TO "+name)
	mustJoin(t, o)
}

func TestNewerControlTablesAreRefused(t *testing.T) {
	t.Parallel()
	o := Options{Database: pgtest.URL(t), Name: pgtest.Name(), Node: "a"}
	mustJoin(t, o)
	execute(t, "UPDATE ganglion_"+o.Name+".lease SET format = format + 1")
	o.Node = "b"
	refused(t, o, "newer than this version knows")
}

func TestANameIsRefusedWhileItsNodeLivesAndFreeOnceItHasDied(t *testing.T) {
	t.Parallel()
	o := Options{Database: pgtest.URL(t), Name: "Mixed.Case-" + pgtest.Name(), Node: "a"}
	first := mustJoin(t, o)
	refused(t, o, `another node is already named "a"`)
	first.end()
	mustJoin(t, o)
}

func TestNodesThatStartTogetherElectOne(t *testing.T) {
	t.Parallel()
	o, terms := Options{Database: pgtest.URL(t), Name: pgtest.Name(), Lease: time.Minute}, make(chan cluster.Term)
	const nodes = 5
	for i := range nodes {
		go func(o Options) {
			var term cluster.Term
			o.Node = fmt.Sprint(i)
			m, err := join(t, o)
			if err == nil {
				term, err = m.Lead(t.Context())
			}
			if err != nil {
				t.Error(err)
			}
			terms <- term
		}(o)
	}
	leaders := 0
	for range nodes {
		if <-terms != nil {
			leaders++
		}
	}
	if leaders != 1 {
		t.Errorf("%d nodes lead", leaders)
	}
}

// withoutNotifications returns the URL of a proxy that drops them, as a pooler in transaction mode does.
func withoutNotifications(t *testing.T) string {
	address, _ := url.Parse(pgtest.URL(t))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	pass := func(client net.Conn, to string) {
		defer client.Close()
		server, err := net.Dial("tcp", to)
		if err != nil {
			return
		}
		go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
		for head := make([]byte, 5); err == nil; {
			if _, err = io.ReadFull(server, head); err == nil {
				var out io.Writer = client
				if head[0] == 'A' {
					out = io.Discard
				}
				_, err = io.CopyN(out, io.MultiReader(bytes.NewReader(head), server), 1+int64(binary.BigEndian.Uint32(head[1:])))
			}
		}
	}
	go func(to string) {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go pass(client, to)
		}
	}(address.Host)
	address.Host = listener.Addr().String()
	return address.String()
}

func TestAPoolerThatLosesNotificationsIsRefused(t *testing.T) {
	t.Parallel()
	refused(t, Options{Database: withoutNotifications(t), Name: pgtest.Name()}, "pooler in session mode")
}

// A sharedSession answers NOTIFY as a pooler in transaction mode does, on the session where LISTEN has run.
type sharedSession struct{ net.Conn }

func (c sharedSession) Write(p []byte) (int, error) {
	query := new(pgproto3.Query)
	if p[0] != 'Q' || query.Decode(p[5:]) != nil {
		return c.Conn.Write(p)
	}
	if channel, found := strings.CutPrefix(query.String, "NOTIFY "); found {
		query.String += "; LISTEN " + channel
	} else if strings.HasPrefix(query.String, "LISTEN ") {
		query.String = ""
	}
	changed, _ := query.Encode(nil)
	_, err := c.Conn.Write(changed)
	return len(p), err
}

func TestAPoolerThatGivesANotificationToItsSenderIsRefused(t *testing.T) {
	t.Parallel()
	s, err := New(Options{Database: pgtest.URL(t), Name: pgtest.Name()})
	if err != nil {
		t.Fatal(err)
	}
	s.(*shard).config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return sharedSession{conn}, err
	}
	if _, err := s.(*shard).prepare(t.Context()); err == nil || !strings.Contains(err.Error(), "pooler in session mode") {
		t.Fatal(err)
	}
}

func TestAServerThatIsTooOldIsNamed(t *testing.T) {
	for version, old := range map[string]bool{"9.6.24": true, "13.23 (Debian 13.23-1)": true, "14.0": false, "19beta1": false, "": false} {
		if err := checkVersion(version); (err != nil) != old {
			t.Errorf("%q: %v", version, err)
		}
	}
}

func TestANodeLeadsThoughEachCommitTakesMostOfTheLease(t *testing.T) {
	t.Parallel()
	o := Options{Database: pgtest.URL(t), Name: pgtest.Name(), Lease: 2 * time.Second}
	m := mustJoin(t, o)
	execute(t, `SET search_path = ganglion_`+o.Name+`;
		CREATE FUNCTION slow_disk() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			PERFORM pg_sleep(1.2) WHERE current_setting('synchronous_commit') <> 'off'; RETURN NULL;
		END $$;
		CREATE CONSTRAINT TRIGGER slow_disk AFTER UPDATE ON lease INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION slow_disk()`)
	term, err := m.Lead(t.Context())
	if term == nil || term.Err() != nil {
		t.Fatalf("got the term %v and the error %v", term, err)
	}
}

func TestEventsOfAnySizeFitNotifications(t *testing.T) {
	var events [][]byte
	for size := range 200 {
		events = append(events, encodeEvent(trace.Event{Turn: int64(size), Text: strings.Repeat("\x00", size*50), Error: strings.Repeat("é", size*50)}))
	}
	events = append(events, encodeEvent(trace.Event{Channel: strings.Repeat("x", 9000)}))
	var all []trace.Event
	for _, array := range pack(events) {
		var some []trace.Event
		if err := json.Unmarshal([]byte(array), &some); err != nil || len(noticeEvents+"  "+array)+26 >= 8000 {
			t.Fatalf("an array of %d bytes: %v", len(array), err)
		}
		all = append(all, some...)
	}
	if len(all) != 200 || all[199].Turn != 199 {
		t.Errorf("%d events came through", len(all))
	}
}
