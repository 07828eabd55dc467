package transport

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// The stages of ending a process, and the most that each may take.
const (
	afterInputClosed = time.Second
	afterTerminate   = 2 * time.Second
	afterKill        = 2 * time.Second
	lastWords        = 500 * time.Millisecond
)

const largestPipe = 1 << 20

// inherited lists the variables that a child gets from the host. None of them holds a secret.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "TMPDIR", "LANG", "LC_ALL", "LC_CTYPE",
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE", "PROGRAMFILES",
	"SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT", "UV_NATIVE_TLS",
	"NODE_EXTRA_CA_CERTS", "NODE_USE_SYSTEM_CA", "NODE_USE_ENV_PROXY", "DENO_CERT", "NO_PROXY", "no_proxy",
}

// proxies are inherited too, unless they hold a user or a password.
var proxies = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"}

// A Command says how to start a [Process].
type Command struct {
	Path   string
	Args   []string
	Env    map[string]string
	Dir    string
	Stderr func(line string) // called for each line, from one goroutine; a very long line is cut
}

// A Process is a child, in a process group of its own, that speaks one frame a line.
type Process struct {
	cmd                   *exec.Cmd
	group                 *group
	stdin, stdout, stderr *os.File
	lines                 *bufio.Reader
	exited                chan struct{} // the child has been reaped
	silent                chan struct{} // nothing holds its standard error any more
	finished              chan struct{} // the goroutine that waited for it is done
}

// Start starts a child.
func Start(c Command) (*Process, error) {
	p := &Process{
		cmd:    exec.Command(c.lookPath(), c.Args...),
		exited: make(chan struct{}), silent: make(chan struct{}), finished: make(chan struct{}),
	}
	p.cmd.Dir, p.cmd.Env = c.Dir, c.environment()
	if c.Dir != "" { // otherwise the system's error would blame the command
		if _, err := os.Stat(c.Dir); err != nil {
			return nil, fmt.Errorf("start %s: its directory: %w", c.Path, err)
		}
	}
	childIn, stdin, errIn := os.Pipe()
	stdout, childOut, errOut := os.Pipe()
	stderr, childErr, errErr := os.Pipe()
	defer closeAll(childIn, childOut, childErr)
	p.stdin, p.stdout, p.stderr = stdin, stdout, stderr
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = childIn, childOut, childErr
	err := errors.Join(errIn, errOut, errErr)
	if err == nil {
		started := make(chan error)
		go p.run(started)
		err = <-started
	}
	if err != nil {
		closeAll(stdin, stdout, stderr)
		return nil, fmt.Errorf("start %s: %w", c.Path, err)
	}
	p.lines = bufio.NewReaderSize(&output{Process: p}, 64<<10)
	go p.drain(c.Stderr)
	return p, nil
}

// lookPath prefers the child's own PATH, when it is given one, to the host's.
func (c Command) lookPath() string {
	if filepath.Base(c.Path) == c.Path {
		for _, dir := range filepath.SplitList(c.Env["PATH"]) {
			if path, err := exec.LookPath(filepath.Join(dir, c.Path)); err == nil && filepath.IsAbs(path) {
				return path
			}
		}
	}
	return c.Path
}

func (c Command) environment() []string {
	env := []string{} // nil would mean all of the host's
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	for _, name := range proxies {
		if value, ok := os.LookupEnv(name); ok && !strings.Contains(value, "@") {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range c.Env {
		env = append(env, name+"="+value)
	}
	return env
}

func (p *Process) run(started chan<- error) {
	defer close(p.finished)
	// Linux sends the parent-death signal when the starting thread ends, so that thread must outlast the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var err error
	p.group, err = startGroup(p.cmd)
	if started <- err; err != nil {
		return
	}
	_ = p.cmd.Wait() // ProcessState has the outcome
	close(p.exited)
	// A descendant that keeps the pipes open must not keep a dead server connected.
	if !within(lastWords, p.silent) {
		p.group.terminate()
	}
	_ = p.stdout.SetReadDeadline(time.Now().Add(lastWords))
}

// output reads what a child writes. Once the child has exited, what it left in the pipe is still read, however late,
// but a descendant that keeps the pipe open is not waited for.
type output struct {
	*Process
	leftovers int
}

func (o *output) Read(b []byte) (int, error) {
	select {
	case <-o.exited:
	default:
		return o.stdout.Read(b)
	}
	if o.leftovers > largestPipe {
		return 0, io.EOF
	}
	_ = o.stdout.SetReadDeadline(time.Now().Add(lastWords))
	n, err := o.stdout.Read(b)
	o.leftovers += n
	return n, err
}

func (p *Process) drain(report func(string)) {
	defer close(p.silent)
	r := bufio.NewReaderSize(p.stderr, 16<<10)
	for cut := false; ; {
		line, err := r.ReadSlice('\n')
		if line = bytes.TrimSpace(line); len(line) > 0 && !cut {
			report(string(line))
		}
		if cut = errors.Is(err, bufio.ErrBufferFull); err != nil && !cut {
			return
		}
	}
}

// PID returns the child's process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Read returns the next line of the child's output. At the end, its error says how the child exited.
func (p *Process) Read() ([]byte, error) {
	line, err := readLine(p.lines, MaxFrame)
	if !errors.Is(err, io.EOF) && !errors.Is(err, os.ErrDeadlineExceeded) {
		return line, err
	}
	if !within(lastWords, p.exited) {
		return nil, errors.New("the server closed its output")
	}
	within(lastWords, p.silent) // so that whoever hears of the exit has its standard error too
	return nil, fmt.Errorf("the server exited (%s)", p.cmd.ProcessState)
}

// Write writes each frame as one line.
func (p *Process) Write(frames ...[]byte) error {
	lines := frames[0]
	if len(frames) > 1 {
		lines = bytes.Join(frames, []byte("\n"))
	}
	_, err := p.stdin.Write(append(lines, '\n'))
	return err
}

// Close ends the child and all of its group: first by closing its input, then by asking, then by force.
func (p *Process) Close() error {
	closeAll(p.stdin)
	within(afterInputClosed, p.exited)
	p.group.terminate()
	deadline := time.Now().Add(afterTerminate)
	if within(afterTerminate, p.exited) {
		within(time.Until(deadline), p.silent) // descendants hold this pipe for as long as they live
	}
	p.group.kill()
	deadline = time.Now().Add(afterKill)
	defer closeAll(p.stdout, p.stderr)
	if !within(afterKill, p.exited) || !p.group.awaitEmpty(deadline) {
		return fmt.Errorf("process %d or one of its group is still there after being killed", p.PID())
	}
	closeAll(p.stderr)
	<-p.silent
	<-p.finished
	return nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // harmless on one that is nil or closed
	}
}
