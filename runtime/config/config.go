// Package config reads a TOML file, and the files that it names, into a [runtime.Config].
//
// It links no provider, engine or database driver: a [Loader] is given their constructors. It takes files as people save them, and
// reports every mistake at once, as [Problems].
package config

import (
	"fmt"
	"slices"
	"sync"

	"github.com/ganglion-rt/ganglion/internal/textfile"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

// A File is a loaded configuration.
type File struct {
	Runtime runtime.Config
	Console Console
	Metrics Metrics
	Log     Log
	Tracing Tracing
	// WebhookListen is the address for [runtime.Runtime.Webhooks]. It is empty if there are none.
	WebhookListen string

	// Warnings name what was passed over in a file written for another host.
	Warnings Problems
}

// A Loader loads configurations. It is safe for concurrent use, and must not be copied after its first use.
//
// While a model's settings or the engine's name stay the same, each load gives the same value, so that a reload can
// tell that nothing changed.
type Loader struct {
	// Providers makes models, by the name in a model's provider key.
	Providers map[string]func(Model) (model.Model, error)
	// Engines makes engines other than wazero, by the name in the engine key.
	Engines map[string]func() (sandbox.Engine, error)
	// Builtins are the servers that the builtin key can name.
	Builtins map[string]Builtin
	// Cluster makes the shard that [cluster] names, as postgres.New does.
	Cluster func(Cluster) (runtime.Cluster, error)
	// LookupEnv resolves ${VAR}. Nil means [os.LookupEnv].
	LookupEnv func(name string) (string, bool)

	mu      sync.Mutex
	models  builtModels
	engines map[string]sandbox.Engine
	sources []string
	secrets []string
}

// Load reads the configuration at path.
func (l *Loader) Load(path string) (*File, error) {
	data, err := readConfig(path)
	if err != nil {
		return nil, err
	}
	return l.Parse(path, data)
}

// Parse reads data as if it were the file at path.
func (l *Loader) Parse(path string, data []byte) (*File, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := newSession(l.LookupEnv)
	root, ok := s.openTOML(path, data)
	if !ok {
		return nil, s.err()
	}
	f := &File{Console: readConsole(root), Metrics: readMetrics(root), Log: readLog(root), Tracing: readTracing(root)}
	models, built := l.readModels(root)
	dataDir := readDataDir(root)
	f.Runtime = runtime.Config{
		Dir:       dataDir,
		Agents:    readAgents(root, models),
		Models:    models.list(),
		Timezone:  readTimezone(root),
		Servers:   l.readServers(root, dataDir),
		People:    readPeople(root),
		Policy:    readPolicy(root),
		Modules:   readModules(root),
		Gate:      readGate(root),
		Limits:    readLimits(root),
		Engine:    l.readEngine(root),
		Retention: readRetention(root),
		Cluster:   l.readCluster(root),
	}
	f.Runtime.Schedules = readSchedules(root, f.Runtime.Timezone)
	f.Runtime.Webhooks, f.WebhookListen = readWebhooks(root)
	f.Runtime.DefaultAgent = readDefaultAgent(root)
	s.rejectUnknownKeys()
	f.Runtime.Secrets = distinct(s.secrets)
	l.sources, l.secrets = distinct(s.sources), distinct(s.secrets, s.guarded)
	if len(l.secrets) > maxSecrets {
		root.fail("", "the configuration has more than %d secrets", maxSecrets)
		l.secrets = l.secrets[:maxSecrets]
	}
	if err := s.err(); err != nil {
		return nil, err
	}
	l.models = built
	f.Warnings = s.warnings
	return f, nil
}

// Sources lists the files of which a change calls for another load: the configuration and those that it names, even
// missing ones. It follows each Load or Parse that gets past TOML's syntax, even one that then fails.
func (l *Loader) Sources() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.sources)
}

// Secrets lists the values that an operator's screen must not show: those of [runtime.Config].Secrets, and whatever
// else servers seem to be given in confidence. It follows the same loads as [Loader.Sources].
func (l *Loader) Secrets() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.secrets)
}

func readConfig(path string) ([]byte, error) {
	data, err := textfile.Read(path, maxTextBytes)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration %s: %w", path, err)
	}
	return data, nil
}
