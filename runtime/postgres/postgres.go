// Package postgres lets several runtimes share their data in PostgreSQL. One leads, and another takes over when it dies.
//
//	config.Cluster, err = postgres.New(postgres.Options{Database: os.Getenv("DATABASE_URL")})
//
// The nodes talk only through the database: control.sql describes the tables. A member keeps one connection, on which it
// listens and sends heartbeats. A term is its time as the leader. Calls go to the leader as rows, and the leader's events
// come back as notifications.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ganglion-rt/ganglion/runtime/internal/cluster"
	"github.com/ganglion-rt/ganglion/runtime/internal/pgstore"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

const (
	minLease, maxLease = time.Second, 10 * time.Minute
	connectTimeout     = 5 * time.Second
)

// Options name a shard, and this node's part in it.
type Options struct {
	// Database is a URL such as postgres://USER:PASSWORD@HOST/DATABASE, or libpq's KEY=VALUE pairs.
	Database string
	// Name is the shard's. Its tables are in the schema ganglion_NAME. Empty means "main".
	Name string
	// Node must differ on each node of the shard. Empty means the machine's name.
	Node string
	// Lease is how long a leader that has gone silent keeps the shard, from 1 s to 10 min. 0 means 3 s.
	Lease time.Duration
}

type shard struct {
	Options
	config *pgxpool.Config
	schema string
	data   *pgstore.Shard
}

var validName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,49}$`) // PostgreSQL cuts a name at 63 bytes

// validDatabase matches the start of KEY=VALUE pairs, or a URL with no @ past its host.
var validDatabase = regexp.MustCompile(`^\w+\s*=|^postgres(ql)?://[^/?#]*([/?#][^@]*)?$`)

// New checks the options, and returns the value for Cluster in a runtime's Config. It connects nothing.
func New(o Options) (cluster.Shard, error) {
	var nodeErr error
	if o.Node == "" {
		o.Node, nodeErr = os.Hostname()
	}
	o.Database, o.Name, o.Lease = strings.TrimSpace(o.Database), cmp.Or(o.Name, "main"), cmp.Or(o.Lease, 3*time.Second)
	config, err := parseDatabase(o.Database)
	errs := []error{err, nodeErr}
	if !validName.MatchString(o.Name) {
		errs = append(errs, fmt.Errorf("the shard's name %q is not 1 to 50 ASCII letters, digits, dots, hyphens and underscores", o.Name))
	}
	if len(o.Node) > 255 || !utf8.ValidString(o.Node) || strings.ContainsFunc(o.Node, unicode.IsControl) {
		errs = append(errs, fmt.Errorf("the node's name %.40q has control characters, or more than 255 bytes", o.Node))
	}
	if o.Lease < minLease || o.Lease > maxLease {
		errs = append(errs, fmt.Errorf("the lease is %v, and must be from %v to %v", o.Lease, minLease, maxLease))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	s := &shard{Options: o, config: config, schema: "ganglion_" + o.Name}
	s.data = pgstore.New(pgstore.Options{Config: config.ConnConfig, Schema: s.schema})
	return s, nil
}

// parseDatabase never quotes the URL. It refuses one whose password would be taken for its host or path, which errors show.
func parseDatabase(database string) (*pgxpool.Config, error) {
	malformed := errors.New("the database is not a URL such as postgres://USER:PASSWORD@HOST:5432/DATABASE; " +
		"in a user, password or parameter, write @ as %40, / as %2F, ? as %3F, # as %23 and % as %25")
	if !validDatabase.MatchString(database) {
		return nil, malformed
	}
	config, err := pgxpool.ParseConfig(database)
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("the database's URL names a file that cannot be read: %w", file)
	}
	if err != nil || strings.LastIndex(config.ConnConfig.Host, "@") > 0 {
		return nil, malformed
	}
	conn := config.ConnConfig
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, connectTimeout)
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "ganglion")
	return config, nil
}

// patience is how long a call waits for a leader or the database. It outlasts a failover.
func (s *shard) patience() time.Duration { return 2*s.Lease + 4*time.Second }

func (s *shard) Records(ctx context.Context) (*store.Reader, error) {
	return store.ReadOn(ctx, s.data.Reader())
}

func (s *shard) Same(other cluster.Shard) bool {
	o, ok := other.(*shard)
	return ok && o.Options == s.Options
}

func (s *shard) Secrets() []string { return []string{s.config.ConnConfig.Password} }

// String keeps the password out of a configuration that is printed.
func (s *shard) String() string { return "shard " + s.Name }

func (s *shard) GoString() string { return s.String() }
