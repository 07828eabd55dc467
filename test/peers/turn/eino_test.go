//go:build unix

package turn

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/components/tool/utils"
	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/schema"
	_ "modernc.org/sqlite"
)

// theirModel is ourModel for eino.
type theirModel struct{}

func (theirModel) Generate(_ context.Context, input []*schema.Message, _ ...model.Option) (*schema.Message, error) {
	if last := input[len(input)-1]; last.Role == schema.Tool {
		return schema.AssistantMessage(last.Content, nil), nil
	}
	call := schema.ToolCall{ID: fmt.Sprint("call", len(input)), Function: schema.FunctionCall{Name: "look", Arguments: lookupInput}}
	return schema.AssistantMessage("", []schema.ToolCall{call}), nil
}

func (theirModel) Stream(context.Context, []*schema.Message, ...model.Option) (*schema.StreamReader[*schema.Message], error) {
	return nil, errors.ErrUnsupported
}

// withEino keeps the histories in memory, and commits each of a turn's four messages as it comes.
func withEino(b *testing.B) talker {
	ctx := context.Background()
	lookTool, err := utils.InferTool("look", "Looks something up.", look)
	check(b, err)
	agent, err := adk.NewChatModelAgent(ctx, &adk.ChatModelAgentConfig{
		Name: "assistant", Description: "An assistant.", Model: theirModel{},
		ToolsConfig: adk.ToolsConfig{ToolsNodeConfig: compose.ToolsNodeConfig{Tools: []tool.BaseTool{lookTool}}},
	})
	check(b, err)
	runner, commit := adk.NewRunner(ctx, adk.RunnerConfig{Agent: agent}), openLog(b)

	var histories sync.Map
	return func(channel string) (string, error) {
		kept, _ := histories.LoadOrStore(channel, new([]*schema.Message))
		history := kept.(*[]*schema.Message)
		add := func(m *schema.Message) error {
			*history = append(*history, m)
			return commit(channel, m)
		}
		if err := add(schema.UserMessage(sentence)); err != nil {
			return "", err
		}
		for events := runner.Run(ctx, *history); ; {
			event, more := events.Next()
			if !more {
				return (*history)[len(*history)-1].Content, nil
			} else if event.Err != nil {
				return "", event.Err
			} else if err := add(event.Output.MessageOutput.Message); err != nil {
				return "", err
			}
		}
	}
}

// openLog returns a function that commits a message. It has the store's driver and settings, and one connection.
func openLog(b *testing.B) func(channel string, m *schema.Message) error {
	db, err := sql.Open("sqlite", filepath.Join(b.TempDir(), "log.db"))
	check(b, err)
	b.Cleanup(func() { check(b, db.Close()) })
	db.SetMaxOpenConns(1)
	_, err = db.Exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
		PRAGMA wal_autocheckpoint = 4000; PRAGMA cache_size = -8000;
		CREATE TABLE messages (id INTEGER PRIMARY KEY, channel TEXT, body TEXT)`)
	check(b, err)
	insert, err := db.Prepare(`INSERT INTO messages (channel, body) VALUES (?, ?)`)
	check(b, err)
	return func(channel string, m *schema.Message) error {
		body, err := json.Marshal(m)
		if err == nil {
			_, err = insert.Exec(channel, string(body))
		}
		return err
	}
}
