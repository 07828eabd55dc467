package pgtest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A Cluster is a PostgreSQL data directory and the server that runs on it, on loopback.
type Cluster struct {
	bin, dir string
	port     int
	running  bool
}

// Launch creates a cluster in a temporary directory and starts its server. The caller must call Remove.
func Launch(settings ...string) (*Cluster, error) {
	bin, err := findPrograms()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "pgtest")
	if err != nil {
		return nil, err
	}
	c := &Cluster{bin: bin, dir: dir}
	if err := c.create(settings); err != nil {
		return nil, errors.Join(err, c.Remove())
	}
	return c, nil
}

// URL returns the address of the database, as its superuser.
func (c *Cluster) URL() string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres?sslmode=disable", c.port)
}

// Remove stops the server and deletes its data.
func (c *Cluster) Remove() error { return errors.Join(c.stop(), os.RemoveAll(c.dir)) }

func findPrograms() (string, error) {
	if dir := os.Getenv("POSTGRES_BIN"); dir != "" {
		return dir, nil
	}
	if path, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(path), nil
	}
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1]), nil
	}
	return "", errors.New("PostgreSQL's initdb was not found: install the server, or set POSTGRES_BIN to its directory")
}

func (c *Cluster) create(settings []string) error {
	if err := c.run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"); err != nil {
		return err
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	c.port = free.Addr().(*net.TCPAddr).Port
	if err := free.Close(); err != nil {
		return err
	}
	config := fmt.Sprintf("listen_addresses='127.0.0.1'\nport=%d\nunix_socket_directories=''\n%s\n", c.port, strings.Join(settings, "\n"))
	if err := os.WriteFile(filepath.Join(c.dir, "postgresql.auto.conf"), []byte(config), 0o600); err != nil {
		return err
	}
	return c.start()
}

func (c *Cluster) start() error {
	log := filepath.Join(c.dir, "server.log")
	if err := c.run("pg_ctl", "start", "--wait", "--log", log); err != nil {
		said, _ := os.ReadFile(log)
		return fmt.Errorf("%w\n%s", err, said)
	}
	c.running = true
	return nil
}

func (c *Cluster) stop() error {
	if !c.running {
		return nil
	}
	c.running = false
	return c.run("pg_ctl", "stop", "--wait", "--mode=immediate")
}

func (c *Cluster) run(program string, args ...string) error {
	cmd := exec.Command(filepath.Join(c.bin, program), args...)
	cmd.Dir, cmd.Env = c.dir, append(os.Environ(), "PGDATA="+c.dir)
	if err := dropRoot(cmd); err != nil {
		return err
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, out)
	}
	return nil
}
