package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/ganglion-rt/ganglion/admin"
	"github.com/ganglion-rt/ganglion/inspect"
	"github.com/ganglion-rt/ganglion/internal/bridge"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/config"
)

const defaultConfigPath = "ganglion.toml"

// A configFile is the file that --config names. It reads as much of it as a command needs, and tells the redactor of
// the secrets that it finds.
type configFile struct {
	path     string
	loader   *config.Loader
	redactor *admin.Redactor
}

func newConfigFile(redactor *admin.Redactor) *configFile {
	return &configFile{
		loader:   &config.Loader{Providers: providers, Engines: engines, Builtins: builtins(), Cluster: newCluster},
		redactor: redactor,
	}
}

// load reads the whole configuration. Its secrets are known from then on, even if it does not load.
func (c *configFile) load() (*config.File, error) { return c.loaded(c.loader.Load(c.path)) }

// parse is load for a configuration that is in no file.
func (c *configFile) parse(path, text string) (*config.File, error) {
	return c.loaded(c.loader.Parse(path, []byte(text)))
}

func (c *configFile) loaded(file *config.File, err error) (*config.File, error) {
	c.redactor.Add(c.loader.Secrets()...)
	if err != nil {
		return nil, adviseInit(err)
	}
	file.Runtime.Version = programVersion()
	return file, nil
}

func adviseInit(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; name one with --config, or write one with \"ganglion init\"", err)
	}
	return err
}

func (c *configFile) dataDir() (string, error) {
	dir, err := bridge.DataDir(c.path)
	return dir, adviseInit(err)
}

// outline reads the names of the servers and agents, and the policy. It needs no secrets.
func (c *configFile) outline() (bridge.Outline, error) { return bridge.LoadOutline(c.path, engines) }

// cluster returns the shard that [cluster] names, or nil.
func (c *configFile) cluster() (runtime.Cluster, error) {
	_, _ = c.load() // for whichever secrets this environment can resolve
	return c.loader.LoadCluster(c.path)
}

// openStore opens the data directory or the shard for reading, whether or not a host runs on it.
func (c *configFile) openStore(ctx context.Context) (*inspect.Dir, error) {
	dir, err := c.dataDir()
	if err != nil {
		return nil, err
	}
	shard, err := c.cluster()
	if err != nil {
		return nil, err
	} else if shard != nil {
		return inspect.OpenCluster(ctx, shard)
	}
	return inspect.Open(dir)
}
