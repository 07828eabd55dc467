package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/admin"
	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/inspect"
	"github.com/ganglion-rt/ganglion/internal/adminclient"
	"github.com/ganglion-rt/ganglion/internal/bridge"
	"github.com/ganglion-rt/ganglion/runtime/config"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

const defaultConfigPath = "ganglion.toml"

// An app is what all commands share.
type app struct {
	configPath string
	json       bool
	loader     *config.Loader
	redactor   *admin.Redactor
	out, errs  *screen.Screen
}

func newApp() *app {
	redactor := new(admin.Redactor)
	return &app{
		loader:   &config.Loader{Providers: providers, Engines: engines, Builtins: builtins(), Cluster: newCluster},
		redactor: redactor,
		out:      screen.New(os.Stdout, redactor),
		errs:     screen.New(os.Stderr, redactor),
	}
}

func (a *app) jsonFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON, for programs")
	return cmd
}

// report prints value for a program, or has show print it for a person.
func (a *app) report(value any, show func()) error {
	if a.json {
		return a.out.JSON(value)
	}
	show()
	return nil
}

// table prints rows, or a sentence where there are none.
func (a *app) table(empty string, header []string, rows [][]any) {
	if len(rows) == 0 {
		a.out.Printf("%s\n", empty)
		return
	}
	a.out.Table(header, rows)
}

// load reads the whole configuration. Its secrets are known from then on, even if it does not load.
func (a *app) load() (*config.File, error) { return a.loaded(a.loader.Load(a.configPath)) }

func (a *app) loaded(file *config.File, err error) (*config.File, error) {
	a.redactor.Add(a.loader.Secrets()...)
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

func (a *app) dataDir() (string, error) {
	dir, err := bridge.DataDir(a.configPath)
	return dir, adviseInit(err)
}

// onHost makes a command of an action on the running host.
func (a *app) onHost(do func(ctx context.Context, host *adminclient.Client, args []string) error) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		dir, err := a.dataDir()
		if err != nil {
			return err
		}
		if err = do(cmd.Context(), adminclient.New(dir), args); errors.Is(err, adminclient.ErrNoHost) {
			return fmt.Errorf("%w; start one with \"ganglion run\"", err)
		}
		return err
	}
}

type runFunc = func(*cobra.Command, []string) error

// records is the part of a store's reader that a running host also serves.
type records interface {
	Explain(ctx context.Context, id string) ([]record.Story, error)
	Messages(ctx context.Context, filter record.MessageFilter) (record.Found, error)
	Conversations(ctx context.Context, filter record.ConversationFilter) ([]record.Conversation, error)
	History(ctx context.Context, conversation int64, page record.Page) ([]record.Entry, error)
	Branches(ctx context.Context, conversation int64) ([]record.Branch, error)
	MarkRequests(ctx context.Context) ([]record.MarkRequest, error)
	Parked(ctx context.Context, page record.Page) ([]record.Parked, error)
	Approvals(ctx context.Context) ([]record.Approval, error)
	People(ctx context.Context) ([]record.Person, error)
	Usage(ctx context.Context, since time.Time) ([]record.Usage, error)
	UsageBy(ctx context.Context, by record.UsageKey, since time.Time) ([]record.Usage, error)
}

// hostPatience is how long a reading command waits for a host before it reads the store by itself.
const hostPatience = 3 * time.Second

// onRecords makes a command that reads. It asks the host when one answers, since only that knows all of its secrets.
func (a *app) onRecords(do func(ctx context.Context, r records, args []string) error) runFunc {
	return a.onHost(func(ctx context.Context, host *adminclient.Client, args []string) error {
		brief, cancel := context.WithTimeout(ctx, hostPatience)
		defer cancel()
		if _, err := host.Status(brief); err == nil {
			return do(ctx, host, args)
		}
		store, err := a.openStore(ctx)
		if err != nil {
			return err
		}
		defer store.Close()
		return do(ctx, store, args)
	})
}

// openStore opens the data directory or the shard for reading, whether or not a host runs on it.
func (a *app) openStore(ctx context.Context) (*inspect.Dir, error) {
	dir, err := a.dataDir()
	if err != nil {
		return nil, err
	}
	_, _ = a.load() // for whichever secrets this environment can resolve
	shard, err := a.loader.LoadCluster(a.configPath)
	if err != nil {
		return nil, err
	} else if shard != nil {
		return inspect.OpenCluster(ctx, shard)
	}
	return inspect.Open(dir)
}
